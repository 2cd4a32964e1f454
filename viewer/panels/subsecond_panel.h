#pragma once

#include "viewer/panels/heat_widgets.h"

namespace corescope {

/// FlameScope's heatmap: a column for each second, which runs from the bottom to the top.
class SubsecondPanel {
 public:
  /// The most seconds that a panel of this width shows.
  static int seconds_in(float width);

  /// `cpus` is one CPU, or none for all of them together.
  void draw(Document& document, Desktop& desktop, Rect rect, const std::vector<CpuId>& cpus,
            WallInterval window);

 private:
  HeatTexture texture_;
  float full_share_ = 1;
};

}  // namespace corescope
