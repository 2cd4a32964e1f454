#pragma once

#include <cstddef>

namespace corescope {

/// Equal tiles in rows, one for each CPU.
struct WallLayout {
  size_t columns = 1;
  int tile_width = 1;
  int tile_height = 1;

  /// The largest tiles, about half again as wide as they are tall, of which `count` fit.
  static WallLayout fit(size_t count, int width, int height);
  int left_of(size_t tile) const { return static_cast<int>(tile % columns) * tile_width; }
  int top_of(size_t tile) const { return static_cast<int>(tile / columns) * tile_height; }
  /// For a point beside the tiles, one that may not exist.
  size_t tile_at(int x, int y) const;
};

}  // namespace corescope
