#pragma once

#include "viewer/panels/heat_widgets.h"

namespace corescope {

/// A small subsecond heatmap of every CPU.
class WallPanel {
 public:
  void draw(Document& document, Desktop& desktop, Rect rect);

 private:
  HeatTexture texture_{index_of(HeatPictureId::wall)};
};

}  // namespace corescope
