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
  if (cell.has_loss) image.hatch(box, kLostColour, 2);
  if (cell.state == CellState::not_recorded) image.hatch(box, kLine, 1);
}

void paint_lane(Image& image, PixelBox box, WallInterval view, const HeatGrid& grid, size_t row) {
  const WallInterval shown = view.clipped_to(grid.span());
  if (shown.empty()) return;
  const TimeScale scale{view, static_cast<double>(box.width())};
  const auto edge = [&](size_t column) {
    return box.left +
           static_cast<int>(std::lround(std::clamp(scale.x_of(grid.time_of(column)), 0.0, scale.width)));
  };
  const std::span<const HeatCell> cells = grid.row(row);
  for (size_t column = grid.column_at(shown.start); column <= grid.column_at(shown.end - 1ns); ++column) {
    paint_cell(image, {edge(column), box.top, edge(column + 1), box.bottom}, cells[column]);
  }
}

void paint_folded(Image& image, int left, int top, const FoldedScale& scale, const HeatGrid& grid,
                  float full_share) {
  const int seam = scale.width / scale.seconds >= 8 ? 1 : 0;
  for (size_t column = 0; column < grid.columns; ++column) {
    if (!scale.span().contains(grid.time_of(column))) continue;
    const PixelBox box = scale.box_of(grid.cell_span(column));
    paint_cell(image, {left + box.left, top + box.top, left + box.right - seam, top + box.bottom},
               grid.combined()[column], full_share);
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
