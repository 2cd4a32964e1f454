#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "formats/model/time.h"
#include "formats/picture/image.h"

// Where times lie in a picture or a panel, in pixels from its top left corner.

namespace corescope {

/// Time running from left to right.
struct TimeScale {
  WallInterval span;
  double width = 1;

  double x_of(WallTime time) const { return ratio(time - span.start, span.length()) * width; }
  /// Times outside give the nearest edge.
  int pixel_of(WallTime time) const {
    return static_cast<int>(std::lround(std::clamp(x_of(time), 0.0, width)));
  }
  WallTime time_at(double x) const { return span.start + scaled(span.length(), x / width); }
  Nanos length_of(double pixels) const { return scaled(span.length(), pixels / width); }
};

/// Time folded as in FlameScope: a column for each second, which runs from the bottom to the top.
struct FoldedScale {
  WallTime start;  ///< A whole second.
  int seconds = 1;
  int width = 1;
  int height = 1;

  WallInterval span() const { return {start, start + seconds * 1s}; }
  TimeScale columns() const { return {span(), static_cast<double>(width)}; }

  /// Points outside give the nearest time inside.
  WallTime time_at(double x, double y) const;

  /// The part of `span` that lies in its first second.
  PixelBox box_of(WallInterval span) const;

  /// The corners, as x and y, around the rest of the first second, the whole seconds and the start of the
  /// last.
  std::vector<std::pair<int, int>> outline_of(WallInterval interval) const;
};

}  // namespace corescope
