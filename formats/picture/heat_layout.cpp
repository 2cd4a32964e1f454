#include "formats/picture/heat_layout.h"

namespace corescope {

WallTime FoldedScale::time_at(double x, double y) const {
  const auto column = static_cast<int>(std::clamp(x / width * seconds, 0.0, seconds - 1.0));
  return start + column * 1s + std::clamp<Nanos>(scaled(1s, 1 - (y / height)), 0ns, 1s - 1ns);
}

PixelBox FoldedScale::box_of(WallInterval span) const {
  const WallTime second = floor_to(span.start, 1s);
  const auto x_of = [this](WallTime time) { return static_cast<int>((time - start) / 1s * width / seconds); };
  const auto y_of = [&](WallTime time) {
    return height - static_cast<int>(std::min<Nanos>(time - second, 1s) * height / 1s);
  };
  return {x_of(second), y_of(span.end), x_of(second + 1s), y_of(span.start)};
}

std::vector<std::pair<int, int>> FoldedScale::outline_of(WallInterval interval) const {
  interval = interval.clipped_to(span());
  if (interval.empty()) return {};
  const PixelBox first = box_of(interval);
  const PixelBox last = box_of({std::max(interval.start, floor_to(interval.end - 1ns, 1s)), interval.end});
  std::vector<std::pair<int, int>> corners = {{first.left, first.bottom}, {first.left, first.top},
                                              {last.left, first.top},     {last.left, last.top},
                                              {last.right, last.top},     {last.right, last.bottom},
                                              {first.right, last.bottom}, {first.right, first.bottom}};
  corners.erase(std::unique(corners.begin(), corners.end()), corners.end());
  return corners;
}

}  // namespace corescope
