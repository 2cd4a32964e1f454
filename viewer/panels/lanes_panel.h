#pragma once

#include "viewer/panels/heat_widgets.h"

namespace corescope {

/// A lane for every CPU on the wall clock, with the marks above and the counter tracks below.
class LanesPanel {
 public:
  /// The lanes are of whole pixels, so it is near `wanted`.
  static float preferred_height(size_t cpus, float wanted);
  /// What the tracks take beside that.
  float tracks_height() const { return tracks_height_; }

  /// `window` is the time that the subsecond heatmaps show.
  void draw(Document& document, Desktop& desktop, Rect rect, WallInterval window);

 private:
  HeatTexture texture_{index_of(HeatPictureId::lanes), true};
  float tracks_height_ = 0;
};

}  // namespace corescope
