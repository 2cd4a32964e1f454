#include "analysis/counters/cpu_times.h"

namespace corescope {

double CpuTimes::busy() const {
  double sum = 0;
  for (const Metric metric : {Metric::cpu_usr, Metric::cpu_nice, Metric::cpu_sys, Metric::cpu_irq,
                              Metric::cpu_soft, Metric::cpu_guest, Metric::cpu_gnice})
    sum += of(metric).value_or(0);
  return std::min(sum, 100.0);
}

CpuTimeRows::CpuTimeRows(const CounterGrid& grid, CpuId cpu) : grid_(grid) {
  for (size_t metric = 0; metric < rows_.size(); ++metric)
    rows_[metric] = grid.find({id_at<Metric>(metric), cpu});
}

std::optional<CpuTimes> CpuTimeRows::at(size_t column) const {
  const auto grown = [&](size_t metric) {
    return rows_[metric] != nullptr ? rows_[metric]->cells[column].sum : 0;
  };
  double total = 0;
  for (size_t metric = 0; metric < kCpuTimes; ++metric) total += grown(metric);
  // Imported shares are rounded, and do not quite add up.
  if (const double stated = grown(kCpuTimes); stated > 0.95 * total) total = stated;
  if (total <= 0) return std::nullopt;
  CpuTimes times;
  for (size_t metric = 0; metric < kCpuTimes; ++metric) {
    if (grid_.complete[metric][column] > 0) times.shares[metric] = 100 * grown(metric) / total;
  }
  return times;
}

}  // namespace corescope
