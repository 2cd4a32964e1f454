#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "viewer/model/document.h"
#include "viewer/panels/desktop.h"
#include "viewer/panels/drawing.h"

// What the lanes and the subsecond heatmaps share.

namespace corescope {

/// A heatmap's picture, painted again only when what it shows has changed.
class HeatTexture {
 public:
  void draw(Desktop& desktop, Rect rect, const std::shared_ptr<const GridJob::Answer>& grid,
            WallInterval view, const std::function<void(Image&)>& paint);

 private:
  void* texture_ = nullptr;
  std::shared_ptr<const GridJob::Answer> grid_;
  WallInterval view_;
  std::pair<int, int> size_;
};

/// The left button on the latest mouse area.
struct Gesture {
  enum class Kind : uint8_t { none, click, drag, drop };
  Kind kind = Kind::none;
  ImVec2 from;  ///< Both are relative to the area.
  ImVec2 to;
};

Gesture read_gesture(Rect area);

void show_cell_tooltip(const Document& document, const std::vector<CpuId>& cpus, const HeatGrid& grid,
                       size_t row, WallTime time);

/// The swatches of the cells that have no heat, ending at the right of `rect`, from which they take their
/// room.
void draw_state_legend(Rect& rect);

}  // namespace corescope
