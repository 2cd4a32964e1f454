// Paints the heatmaps into pictures, with no window involved.
#pragma once

#include "formats/picture/heat_painting.h"
#include "viewer/model/axis_views.h"
#include "viewer/model/lane_order.h"
#include "viewer/model/navigation.h"

namespace corescope {

/// With a search, what it finds is lit and the rest is dimmed.
void paint_lanes(Image& image, const Heat& heat, WallInterval view, const LaneLayout& layout,
                 const LaneOrder& order);
/// Over the lanes, a box for each tick.
void paint_ticks(Image& image, const TicksJob::Answer& ticks, WallInterval view, const LaneLayout& layout,
                 const LaneOrder& order);
/// Of one CPU, or of all together.
void paint_seconds(Image& image, int left, int top, const FoldedScale& scale, const Heat& heat,
                   std::optional<CpuId> cpu, float full_share);

}  // namespace corescope
