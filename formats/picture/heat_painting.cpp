#include "formats/picture/heat_painting.h"

#include <fmt/format.h>

namespace corescope {

Colour cell_colour(const HeatCell& cell, float full_share) {
  switch (cell.state) {
    case CellState::measured: return heat_colour(cell.share / full_share);
    case CellState::no_ticks: return kNoTicksColour;
    case CellState::lost: return mix(kBackground, kLostColour, 0.4F);
    case CellState::not_recorded: break;
  }
  return kBackground;
}

void paint_cell(Image& image, PixelBox box, const HeatCell& cell, float full_share) {
  image.fill(box, cell_colour(cell, full_share));
  if (cell.has_peak)
    image.fill({box.left, box.top, box.right, box.top + std::max(1, box.height() / 3)}, heat_colour(1));
  if (cell.has_loss) image.hatch(box, kLostColour, 2);
  if (cell.state == CellState::not_recorded) image.hatch(box, kLine, 1);
}

std::vector<int> column_edges(const HeatGrid& grid, WallInterval view, int left, int width) {
  const TimeScale scale{view, static_cast<double>(width)};
  std::vector<int> edges(grid.columns + 1);
  for (size_t column = 0; column < edges.size(); ++column)
    edges[column] = left + scale.pixel_of(grid.time_of(column));
  return edges;
}

void paint_lane(Image& image, std::span<const int> edges, int top, int bottom,
                std::span<const HeatCell> cells) {
  bottom = std::min(bottom, image.height());
  if (top >= bottom) return;
  // One line of pixels, copied down, and then the few cells that have a pattern.
  Colour* const line = image.row(top);
  for (size_t column = 0; column < cells.size(); ++column) {
    if (edges[column] != edges[column + 1])
      std::fill(line + edges[column], line + edges[column + 1], cell_colour(cells[column]));
  }
  for (int y = top + 1; y < bottom; ++y)
    std::copy(line + edges.front(), line + edges.back(), image.row(y) + edges.front());
  for (size_t column = 0; column < cells.size(); ++column) {
    const HeatCell& cell = cells[column];
    if (!cell.has_loss && !cell.has_peak && cell.state != CellState::not_recorded) continue;
    const PixelBox box{edges[column], top, edges[column + 1], bottom};
    paint_cell(image, box, cell);
  }
}

void paint_folded(Image& image, int left, int top, const FoldedScale& scale, const HeatGrid& grid, size_t row,
                  float full_share) {
  const int seam = scale.width / scale.seconds >= 8 ? 1 : 0;
  for (size_t column = 0; column < grid.columns; ++column) {
    if (!scale.span().contains(grid.time_of(column))) continue;
    const PixelBox box = scale.box_of(grid.cell_span(column));
    paint_cell(image, {left + box.left, top + box.top, left + box.right - seam, top + box.bottom},
               grid.row(row)[column], full_share);
  }
}

float fitted_full_share(std::span<const HeatCell> cells) {
  std::vector<float> shares;
  for (const HeatCell& cell : cells) {
    if (cell.share > 0) shares.push_back(cell.share);
  }
  if (shares.empty()) return 1;
  // A cell in which only one CPU ticked can be full, and must not set the scale.
  const auto nearly_highest = shares.end() - 1 - std::ssize(shares) / 50;
  std::ranges::nth_element(shares, nearly_highest);
  for (const float round : {0.01F, 0.02F, 0.05F, 0.1F, 0.2F, 0.5F}) {
    if (*nearly_highest <= round) return round;
  }
  return 1;
}

std::string scale_label(float full_share, const std::string& layer) {
  return fmt::format("{:.3g}%{} {}", full_share * 100, full_share < 1 ? "+" : "", layer);
}

}  // namespace corescope
