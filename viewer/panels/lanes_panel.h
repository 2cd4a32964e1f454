#pragma once

#include "viewer/panels/heat_widgets.h"

namespace corescope {

/// A lane for every CPU, on the wall clock.
class LanesPanel {
 public:
  static float preferred_height(size_t cpus);

  /// `window` is the time that the subsecond heatmaps show.
  void draw(Document& document, Desktop& desktop, Rect rect, WallInterval window);

 private:
  HeatTexture texture_;
};

}  // namespace corescope
