#include "analysis/counters/cpu_times.h"

#include "analysis/views/heatmap.h"
#include "formats/text/time_style.h"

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

CpuTimeGrid::CpuTimeGrid(const Recording& recording, const Query& query, const CounterGrid& counters)
    : cpus_(query.cpus.empty() ? recording.cpus() : query.cpus), columns_(counters.columns.size()) {
  for (const CpuId cpu : cpus_) {
    const CpuTimeRows rows(counters, cpu);
    for (size_t column = 0; column < columns_; ++column) cells_.push_back(rows.at(column));
  }
  std::vector<WallInterval> uncounted = counters.columns;
  for (size_t column = 0; column < columns_; ++column) {
    if (counters.has(Metric::cpu_idle, column)) uncounted[column] = {};
  }
  if (!query.event.empty() && !std::ranges::all_of(uncounted, &WallInterval::empty))
    fill_from_samples(
        recording, {{counters.columns.front().start, counters.columns.back().end}, query.event, query.cpus},
        uncounted);
}

void CpuTimeGrid::fill_from_samples(const Recording& recording, Query query,
                                    std::span<const WallInterval> columns) {
  const Nanos step = std::max<Nanos>(1s, round_step(query.span.length() / 2000));
  for (const auto& [kind, metric] : {std::pair{SampleKind::user, Metric::cpu_usr},
                                     {SampleKind::kernel, Metric::cpu_sys},
                                     {SampleKind::softirq, Metric::cpu_soft},
                                     {SampleKind::guest, Metric::cpu_guest}}) {
    query.kinds = only(kind);
    const HeatGrid grid = build_heat_grid(recording, query, query.span, step, HeatRows::each_cpu);
    for (size_t cell = 0; cell < cells_.size(); ++cell) {
      const WallInterval span = columns[cell % columns_];
      const auto share = span.empty() ? std::nullopt : mean_share(grid, cell / columns_, span);
      if (!share) continue;
      CpuTimes& times =
          cells_[cell] ? *cells_[cell] : cells_[cell].emplace(CpuTimes{.is_from_samples = true});
      times.shares[index_of(metric)] = 100 * *share;
      times.shares[index_of(Metric::cpu_idle)] = 100 - times.busy();
    }
  }
}

}  // namespace corescope
