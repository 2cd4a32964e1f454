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

std::vector<PixelBox> FoldedScale::boxes_of(WallInterval interval) const {
  interval = interval.clipped_to(span());
  if (interval.empty()) return {};
  const WallInterval whole{ceil_to(interval.start, 1s), floor_to(interval.end, 1s)};
  if (whole.start > whole.end) return {box_of(interval)};
  std::vector<PixelBox> boxes;
  if (interval.start < whole.start) boxes.push_back(box_of(interval));
  if (!whole.empty()) boxes.push_back({box_of(whole).left, 0, box_of({whole.end, whole.end}).left, height});
  if (whole.end < interval.end) boxes.push_back(box_of({whole.end, interval.end}));
  return boxes;
}

}  // namespace corescope
