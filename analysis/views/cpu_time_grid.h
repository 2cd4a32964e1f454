#pragma once

#include "analysis/counters/cpu_times.h"
#include "analysis/query/query.h"

namespace corescope {

/// For each of the query's CPUs and each column; empty where it was offline or not recorded. Where there are
/// no counters, a column within one second gets what that second's samples can tell.
class CpuTimeGrid {
 public:
  CpuTimeGrid(const Inquiry& inquiry, const Query& query, const CounterGrid& counters);

  const std::vector<CpuId>& cpus() const { return cpus_; }
  const std::optional<CpuTimes>& at(size_t row, size_t column) const {
    return cells_[(row * columns_) + column];
  }

 private:
  void fill_from_samples(const Inquiry& inquiry, Query query, std::span<const WallInterval> columns);

  std::vector<CpuId> cpus_;
  size_t columns_;
  std::vector<std::optional<CpuTimes>> cells_;
};

}  // namespace corescope
