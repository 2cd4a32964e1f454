#include "viewer/model/navigation.h"

#include <cmath>

namespace corescope {

WallInterval kept_within(WallInterval view, WallInterval bounds) {
  if (view.length() >= bounds.length()) return bounds;
  const WallTime start = std::clamp(view.start, bounds.start, bounds.end - view.length());
  return {start, start + view.length()};
}

WallInterval zoomed(WallInterval view, WallTime anchor, double factor, WallInterval bounds, Nanos closest) {
  const Nanos length = std::max(
      closest, scaled(view.length(), std::min(factor, ratio(bounds.length(), view.length()) * 1.001)));
  const WallTime start = anchor - scaled(length, ratio(anchor - view.start, view.length()));
  return kept_within({start, start + length}, bounds);
}

WallInterval eased(WallInterval shown, WallInterval goal, Nanos elapsed) {
  constexpr Nanos kHalfLife = 22ms;
  const double left = std::exp2(-ratio(elapsed, kHalfLife));
  const Nanos start = scaled(shown.start - goal.start, left);
  const Nanos end = scaled(shown.end - goal.end, left);
  const bool has_arrived = std::max(std::chrono::abs(start), std::chrono::abs(end)) <= goal.length() / 500;
  return has_arrived ? goal : WallInterval{goal.start + start, goal.end + end};
}

WallInterval view_around(WallInterval span, WallInterval view, WallInterval bounds) {
  const auto with_margin = [&](Nanos margin) {
    return kept_within({span.start - margin, span.end + margin}, bounds);
  };
  const WallInterval loose = with_margin(std::max<Nanos>(span.length() / 4, 20ms));
  const bool is_as_close = view.clipped_to(span) == span && 4 * loose.length() > 3 * view.length();
  return is_as_close ? with_margin(span.length() / 50) : loose;
}

WallInterval panned(WallInterval view, Nanos distance, WallInterval bounds) {
  return kept_within({view.start + distance, view.end + distance}, bounds);
}

WallInterval dragged_cells(WallTime from, WallTime to, Nanos step) {
  return {floor_to(std::min(from, to), step), floor_to(std::max(from, to), step) + step};
}

WallInterval subsecond_window(WallInterval view, WallTime focus, int seconds) {
  const WallTime start = floor_to(focus, 1s) - (seconds / 2) * 1s;
  return kept_within({start, start + std::max(seconds, 1) * 1s},
                     {floor_to(view.start, 1s), ceil_to(view.end, 1s)});
}

LaneLayout LaneLayout::fit(size_t cpus, float height, float tallest) {
  const float combined = std::round(tallest * 0.9F);
  const float each =
      std::clamp((height - combined) / static_cast<float>(std::max<size_t>(cpus, 1)), 0.05F, tallest);
  // Whole pixels keep the lanes even.
  return {combined, each >= 1 ? std::floor(each) : each, cpus};
}

size_t LaneLayout::lane_at(float y) const {
  return y < combined_height ? 0
                             : std::min(cpus, 1 + static_cast<size_t>((y - combined_height) / lane_height));
}

std::vector<CpuId> cpus_of_lanes(std::span<const CpuId> cpus, size_t from, size_t to) {
  if (from == 0 || to == 0) return {};
  const auto lanes = cpus.subspan(std::min(from, to) - 1, std::max(from, to) - std::min(from, to) + 1);
  std::vector<CpuId> ascending(lanes.begin(), lanes.end());
  std::ranges::sort(ascending);
  return ascending;
}

}  // namespace corescope
