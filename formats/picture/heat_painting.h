#pragma once

#include <array>
#include <span>
#include <string_view>

#include "formats/model/heat_grid.h"
#include "formats/picture/heat_layout.h"

namespace corescope {

struct LegendEntry {
  std::string_view label;
  HeatCell cell;
};

inline constexpr std::array<LegendEntry, 5> kHeatLegend = {{
    {"brief peak", {.state = CellState::measured, .has_peak = true}},
    {"idle", {.state = CellState::measured}},
    {"no ticks", {.state = CellState::no_ticks}},
    {"lost", {.state = CellState::lost, .has_loss = true}},
    {"not recorded", {.state = CellState::not_recorded}},
}};

/// `full_share` is the share that gets the hottest colour.
Colour cell_colour(const HeatCell& cell, float full_share = 1);
void paint_cell(Image& image, PixelBox box, const HeatCell& cell, float full_share = 1);

/// The pixel at which each of the grid's columns starts in a box that shows `view`, and the last one's end.
std::vector<int> column_edges(const HeatGrid& grid, WallInterval view, int left, int width);
/// A row of cells between those edges, from `top` up to `bottom`. A peak is a line of the hottest colour.
void paint_lane(Image& image, std::span<const int> edges, int top, int bottom,
                std::span<const HeatCell> cells);
/// A row of `grid`, whose step divides a second, with the scale's corner at `left` and `top`.
void paint_folded(Image& image, int left, int top, const FoldedScale& scale, const HeatGrid& grid, size_t row,
                  float full_share);

/// A round share that hardly any cell is above. One hot core in 96 is 1% of them all, and would be invisible
/// on the full scale.
float fitted_full_share(std::span<const HeatCell> cells);
/// For the hot end of a legend: "100% busy" or "5%+ busy".
std::string scale_label(float full_share, const std::string& layer);

}  // namespace corescope
