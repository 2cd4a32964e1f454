#pragma once

#include <span>
#include <vector>

#include "formats/model/ids.h"
#include "formats/model/time.h"

namespace corescope {

enum class CellState : uint8_t {
  not_recorded,
  no_ticks,  ///< Ticks were due and none came: the CPU was stolen, or had interrupts off.
  lost,      ///< Whatever came is gone.
  measured,
};

struct HeatCell {
  uint64_t samples = 0;  ///< Those that match the query.
  float share = 0;       ///< Of the cell's ticks, from 0 to 1. Meaningful only if measured.
  CellState state = CellState::not_recorded;
  bool has_loss = false;
  /// Some 100 ms of a longer cell were full, which its share hides and chance does not explain.
  bool has_peak = false;
};

/// Cells of equal length in a row for each CPU, and a last row for all of them together.
struct HeatGrid {
  WallTime start;
  Nanos step = 1s;
  size_t columns = 0;
  std::vector<CpuId> cpus;
  std::vector<HeatCell> cells;
  double full_value = 1;  ///< What a share of 1 stands for, in a layer that is no share of time.

  std::span<const HeatCell> row(size_t position) const {
    return std::span(cells).subspan(position * columns, columns);
  }
  std::span<const HeatCell> combined() const { return row(cpus.size()); }
  WallTime time_of(size_t column) const { return start + static_cast<int64_t>(column) * step; }
  WallInterval cell_span(size_t column) const { return {time_of(column), time_of(column + 1)}; }
  WallInterval span() const { return {start, time_of(columns)}; }
  /// `time` must be within the span.
  size_t column_at(WallTime time) const { return static_cast<size_t>((time - start) / step); }
};

}  // namespace corescope
