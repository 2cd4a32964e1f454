#pragma once

#include "viewer/panels/heat_widgets.h"

namespace corescope {

/// FlameScope's heatmaps, in which each second is a column that runs from the bottom to the top: side by
/// side, of the chosen CPU, of the pinned ones and of all together.
class SubsecondPanel {
 public:
  SubsecondPanel();

  /// The seconds that a panel of this width shows.
  static WallInterval window_in(const Document& document, float width);
  void draw(Document& document, Desktop& desktop, Rect rect);

 private:
  /// The first is of all CPUs.
  std::vector<HeatTexture> textures_;
  float combined_full_share_ = 1;
};

}  // namespace corescope
