#pragma once

#include "analysis/views/heatmap.h"

namespace corescope {

/// Turns `grid`, which has the query's samples, into one of its state. A cell's value is then the mean number
/// of threads in that state, and `full_value` the highest. The last row has the mean of the CPUs.
void add_waits_to_grid(const Inquiry& inquiry, const Query& query, HeatGrid& grid);

}  // namespace corescope
