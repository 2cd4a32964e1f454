#include "analysis/counters/cpu_times.h"
#include "analysis/spikes/scans.h"

namespace corescope {
namespace {

using TimesRow = std::vector<std::optional<CpuTimes>>;

double share_for(const CpuTimes& times, SpikePattern pattern) {
  const auto of = [&times](Metric metric) { return times.of(metric).value_or(0) / 100; };
  if (pattern == SpikePattern::softirq) return of(Metric::cpu_soft);
  if (pattern == SpikePattern::kernel) return of(Metric::cpu_sys) + of(Metric::cpu_irq);
  return pattern == SpikePattern::stall ? of(Metric::cpu_steal) : times.busy() / 100;
}

/// The lower quartile, and the width of the lowest third, which a long spike leaves alone.
std::pair<double, double> usual_and_spread(const TimesRow& row, SpikePattern pattern) {
  std::vector<double> shares;
  for (const auto& times : row) {
    if (times) shares.push_back(share_for(*times, pattern));
  }
  if (shares.empty()) return {};
  std::ranges::sort(shares);
  return {shares[shares.size() / 4], shares[shares.size() / 3] - shares[shares.size() / 20]};
}

Spike spike_over(std::span<const std::optional<CpuTimes>> run, SpikePattern pattern) {
  const auto mean = [run](SpikePattern of) {
    double sum = 0;
    for (const auto& times : run) sum += share_for(times.value_or(CpuTimes{}), of);
    return sum / static_cast<double>(run.size());
  };
  Spike spike{.pattern = pattern, .share = mean(pattern)};
  const double kernel = mean(SpikePattern::kernel);
  const double softirq = mean(SpikePattern::softirq);
  const double user = pattern == SpikePattern::burst ? spike.share - kernel - softirq : 0;
  spike.kind = user > std::max(kernel, softirq) ? SampleKind::user : SampleKind::kernel;
  if (pattern == SpikePattern::softirq ||
      (pattern == SpikePattern::burst && softirq > std::max(user, kernel)))
    spike.kind = SampleKind::softirq;
  return spike;
}

void scan_row(TimesRow row, CpuId cpu, std::span<const WallInterval> columns, double machine_usual,
              std::vector<Spike>& spikes) {
  for (const SpikePattern pattern :
       {SpikePattern::burst, SpikePattern::softirq, SpikePattern::kernel, SpikePattern::stall}) {
    auto [usual, spread] = usual_and_spread(row, pattern);
    if (pattern == SpikePattern::burst && usual > 0.85 && machine_usual <= kQuietShare)
      std::tie(usual, spread) = std::pair(machine_usual, 0.0);
    const double level = std::max(usual + std::max(kQuietShare, 5 * spread),
                                  pattern == SpikePattern::burst ? kSaturatedShare : 0);
    for (size_t first = 0, end = 0; first < row.size(); first = ++end) {
      while (end < row.size() && row[end] && share_for(*row[end], pattern) >= level) ++end;
      if (end == first) continue;
      Spike& spike = spikes.emplace_back(spike_over(std::span(row).subspan(first, end - first), pattern));
      std::tie(spike.span, spike.cpu, spike.cpus, spike.usual) =
          std::tuple(columns[first].joined_with(columns[end - 1]), cpu, std::vector{cpu}, usual);
      // With the readings in which it began and ended, it is no spike of another pattern.
      for (size_t column = first - std::min<size_t>(first, 1); column <= end && column < row.size(); ++column)
        row[column].reset();
    }
  }
}

}  // namespace

std::vector<Spike> scan_counters(const Inquiry& inquiry, WallInterval span) {
  constexpr size_t kColumnsAtOnce = 1800;
  const std::vector<WallInterval> all = reading_columns(inquiry, span, metric_set({Metric::cpu_idle}));
  const size_t parts = (all.size() + kColumnsAtOnce - 1) / kColumnsAtOnce;
  std::vector<Spike> spikes;
  for (size_t part = 0; part < parts; ++part) {
    const auto edge = [&](size_t number) {
      return all.begin() + static_cast<ptrdiff_t>(all.size() * number / parts);
    };
    const CounterGrid grid = read_counter_grid(inquiry, {edge(part), edge(part + 1)}, kCpuTimeMetrics);
    std::vector<TimesRow> rows;
    std::vector<double> usuals;
    for (const CpuId cpu : inquiry.recording.cpus()) {
      const CpuTimeRows times(grid, cpu);
      TimesRow& row = rows.emplace_back();
      for (size_t column = 0; column < grid.columns.size(); ++column) row.push_back(times.at(column));
      usuals.push_back(usual_and_spread(row, SpikePattern::burst).first);
    }
    std::ranges::sort(usuals);
    for (size_t row = 0; row < rows.size(); ++row)
      scan_row(std::move(rows[row]), inquiry.recording.cpus()[row], grid.columns,
               usuals[(usuals.size() - 1) / 2], spikes);
  }
  return spikes;
}

}  // namespace corescope
