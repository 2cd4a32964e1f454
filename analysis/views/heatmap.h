#pragma once

#include <stop_token>

#include "analysis/query/query.h"
#include "analysis/reading/inquiry.h"
#include "formats/model/heat_grid.h"

namespace corescope {

/// A grid may not be larger.
inline constexpr size_t kMaxHeatCells = size_t{16} << 20;

enum class HeatRows : uint8_t { each_cpu, combined_only };

enum class HeatCount : uint8_t { matching, missed_ticks };

/// The cells from multiples of `step` that cover `span`. Times outside the query's span are not recorded.
/// A cell's share is that of its ticks which match; where idle time is not sampled, that of the ticks which
/// a busy CPU would have had. For a query that wants waits, see `add_waits_to_grid`.
HeatGrid build_heat_grid(const Inquiry& inquiry, const Query& query, WallInterval span, Nanos step,
                         HeatRows rows, HeatCount count = HeatCount::matching);

/// Over the measured cells of a row that overlap `span`; empty if there are none.
std::optional<double> mean_share(const HeatGrid& grid, size_t row, WallInterval span);

/// The shortest round cell that always has a tick: a shorter one would show false gaps.
Nanos finest_step(const Recording& recording, const Query& query);

/// A round step that covers `span` in at most `columns` cells.
Nanos step_for(const Recording& recording, const Query& query, WallInterval span, size_t columns);

/// The cell of a subsecond heatmap: 20 ms, or longer at low rates. It divides a second.
Nanos subsecond_step(const Recording& recording, const Query& query);

}  // namespace corescope
