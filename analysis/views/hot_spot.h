#pragma once

#include <optional>
#include <stop_token>

#include "analysis/views/heatmap.h"

namespace corescope {

struct GridPlace {
  size_t row = 0;
  size_t column = 0;
};

/// The hottest cell of the run that stands out most from the rest of its CPU's row; in a grid with no such
/// rows, of the combined one. Empty if nothing matched anywhere.
std::optional<GridPlace> hottest_place(const HeatGrid& grid);

/// The columns, from the first to one past the last, of the run of hot cells around `column`. A short dip
/// does not end it. Empty if the cell is not hot.
std::optional<std::pair<size_t, size_t>> hot_run(std::span<const HeatCell> cells, size_t column);

/// What a click on `cell` selects, on the query's CPUs together: the whole spike around the hottest moment
/// in it, or the cell's second if nothing in it is hot.
WallInterval spike_around(const Inquiry& inquiry, const Query& query, WallInterval cell);

}  // namespace corescope
