// Chooses the heatmaps that show a selection in the terminal or in a picture.
#pragma once

#include "analysis/views/layers.h"
#include "formats/picture/heat_picture.h"

namespace corescope {

struct HeatSelection {
  const Recording& recording;
  const Query& query;
  const TimeStyle& style;
  HeatLayer layer = HeatLayer::samples;
};

/// With no `step`, in at most so many columns.
HeatGrid lanes_of(const HeatSelection& selection, std::optional<Nanos> step, size_t columns);
/// The whole selection if it has at most `seconds`, and otherwise that many around its hottest moment.
SubsecondPlot subsecond_of(const HeatSelection& selection, const std::vector<CpuId>& cpus,
                           const HeatGrid& lanes, size_t seconds, Nanos shortest_step);
HeatPicture heat_picture_of(const HeatSelection& selection, std::optional<Nanos> step);

}  // namespace corescope
