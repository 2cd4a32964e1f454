#include "viewer/model/wall_layout.h"

#include <algorithm>
#include <cstdint>

namespace corescope {

WallLayout WallLayout::fit(size_t count, int width, int height) {
  WallLayout best;
  int best_size = -1;
  for (size_t columns = 1; columns <= count; ++columns) {
    const auto rows = static_cast<int>((count + columns - 1) / columns);
    const WallLayout layout{columns, std::max(1, width / static_cast<int>(columns)),
                            std::max(1, height / rows)};
    if (const int size = std::min(layout.tile_width * 2, layout.tile_height * 3); size > best_size) {
      best = layout;
      best_size = size;
    }
  }
  return best;
}

size_t WallLayout::tile_at(int x, int y) const {
  const auto column = static_cast<size_t>(x / tile_width);
  return x < 0 || y < 0 || column >= columns ? SIZE_MAX
                                             : (static_cast<size_t>(y / tile_height) * columns) + column;
}

}  // namespace corescope
