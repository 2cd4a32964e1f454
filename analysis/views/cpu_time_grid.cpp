#include "analysis/views/cpu_time_grid.h"

#include "analysis/views/heatmap.h"
#include "formats/text/time_style.h"

namespace corescope {

CpuTimeGrid::CpuTimeGrid(const Inquiry& inquiry, const Query& query, const CounterGrid& counters)
    : cpus_(query.cpus.empty() ? inquiry.recording.cpus() : query.cpus), columns_(counters.columns.size()) {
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
        inquiry, {{counters.columns.front().start, counters.columns.back().end}, query.event, query.cpus},
        uncounted);
}

void CpuTimeGrid::fill_from_samples(const Inquiry& inquiry, Query query,
                                    std::span<const WallInterval> columns) {
  const Nanos step = std::max<Nanos>(1s, round_step(query.span.length() / 2000));
  for (const auto& [kind, metric] : {std::pair{SampleKind::user, Metric::cpu_usr},
                                     {SampleKind::kernel, Metric::cpu_sys},
                                     {SampleKind::softirq, Metric::cpu_soft},
                                     {SampleKind::guest, Metric::cpu_guest}}) {
    query.kinds = only(kind);
    const HeatGrid grid = build_heat_grid(inquiry, query, query.span, step, HeatRows::each_cpu);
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
