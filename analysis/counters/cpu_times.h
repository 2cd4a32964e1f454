#pragma once

#include <array>
#include <optional>

#include "analysis/counters/counter_grid.h"

namespace corescope {

/// How one CPU spent one interval, in percent.
struct CpuTimes {
  std::array<std::optional<double>, kCpuTimes> shares;
  bool is_from_samples = false;

  std::optional<double> of(Metric metric) const { return shares[index_of(metric)]; }
  /// What is neither idle, nor waiting for I/O, nor stolen.
  double busy() const;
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
