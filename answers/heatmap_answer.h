#pragma once

#include "analysis/views/layers.h"
#include "answers/json/values.h"
#include "formats/picture/heat_picture.h"

namespace corescope {

struct HeatmapRequest {
  enum class Subsecond : uint8_t { none, selected_cpus, hottest_cpu_too };

  /// With the columns and plots that a picture has room for.
  static HeatmapRequest for_picture(HeatLayer layer, std::optional<Nanos> step);

  HeatLayer layer = HeatLayer::samples;
  std::optional<Nanos> step;  ///< Of the lanes. With none, they have at most `columns`.
  size_t columns = 1000;
  Subsecond subsecond = Subsecond::none;
  /// Of a longer selection, a subsecond plot has so many around its hottest moment.
  size_t seconds = 0;
  Nanos shortest_subsecond_step{};
};

struct HeatmapAnswer : Answer {
  HeatLayer layer = HeatLayer::samples;
  HeatGrid lanes;
  std::string legend;
  std::vector<SubsecondPlot> plots;
};

HeatmapAnswer answer_heatmap(const AnswerScope& scope, const HeatmapRequest& request);

/// The lanes' cells.
Json heatmap_json(const HeatmapAnswer& answer);
/// Of an answer to `HeatmapRequest::for_picture`.
std::string heatmap_png(const HeatmapAnswer& answer, const AnswerScope& scope);

}  // namespace corescope
