#pragma once

#include <array>
#include <optional>

#include "analysis/counters/counter_grid.h"
#include "analysis/query/query.h"

namespace corescope {

/// How one CPU spent one interval, in percent.
struct CpuTimes {
  std::array<std::optional<double>, kCpuTimes> shares;
  bool is_from_samples = false;

  std::optional<double> of(Metric metric) const { return shares[index_of(metric)]; }
  /// What is neither idle, nor waiting for I/O, nor stolen.
  double busy() const;
};

/// For each of the query's CPUs and each column; empty where it was offline or not recorded. Where there are
/// no counters, a column within one second gets what that second's samples can tell.
class CpuTimeGrid {
 public:
  CpuTimeGrid(const Recording& recording, const Query& query, const CounterGrid& counters);

  const std::vector<CpuId>& cpus() const { return cpus_; }
  const std::optional<CpuTimes>& at(size_t row, size_t column) const {
    return cells_[(row * columns_) + column];
  }

 private:
  void fill_from_samples(const Recording& recording, Query query, std::span<const WallInterval> columns);

  std::vector<CpuId> cpus_;
  size_t columns_;
  std::vector<std::optional<CpuTimes>> cells_;
};

/// One CPU's rows of a grid that was read with `kCpuTimeMetrics`.
class CpuTimeRows {
 public:
  CpuTimeRows(const CounterGrid& grid, CpuId cpu);
  std::optional<CpuTimes> at(size_t column) const;

 private:
  const CounterGrid& grid_;
  std::array<const CounterRow*, kCpuTimes + 1> rows_{};
};

}  // namespace corescope
