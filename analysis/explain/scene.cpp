#include "analysis/explain/scene.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/counters/subjects.h"
#include "analysis/query/selection.h"
#include "analysis/views/baseline.h"
#include "analysis/views/difference.h"
#include "analysis/views/layers.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

std::map<CpuId, double> busy_shares(const Recording& recording, const Query& query,
                                    const std::stop_token& stop) {
  const Query machine{query.span, query.event};
  const Nanos step = std::max<Nanos>(1s, step_for(recording, machine, query.span, 10));
  const HeatGrid grid =
      build_layer_grid(recording, machine, HeatLayer::samples, query.span, step, HeatRows::each_cpu, stop);
  std::map<CpuId, double> shares;
  for (size_t row = 0; row < grid.cpus.size(); ++row) {
    if (const auto share = mean_share(grid, row, query.span)) shares[grid.cpus[row]] = *share;
  }
  return shares;
}

}  // namespace

ComparedCounters::ComparedCounters(const Recording& recording, WallInterval during, WallInterval unusual,
                                   MetricSet metrics, const std::stop_token& stop) {
  const auto whole_seconds = [](WallInterval span) {
    return WallInterval{floor_to(span.start, 1s), ceil_to(span.end, 1s)};
  };
  unusual = whole_seconds(unusual.joined_with(during));
  grid_ = read_counter_grid(recording,
                            {{unusual.start - kUsualReach, unusual.start},
                             whole_seconds(during).clipped_to(recording.span()),
                             {unusual.end, unusual.end + kUsualReach}},
                            metrics, {}, stop);
}

std::optional<double> ComparedCounters::usual_of(
    const std::function<std::optional<double>(size_t)>& value) const {
  double sum = 0;
  double weights = 0;
  for (const size_t column : {kDuring - 1, kDuring + 1}) {
    // By the time that was recorded there, where that is known.
    const double weight = std::max<double>(grid_.complete[index_of(Metric::cpu_idle)][column], 0.01);
    if (const auto known = value(column))
      std::tie(sum, weights) = std::pair(sum + (*known * weight), weights + weight);
  }
  return weights > 0 ? std::optional(sum / weights) : std::nullopt;
}

std::optional<double> ComparedCounters::usual(const Series& series) const {
  return usual_of([&](size_t column) { return grid_.value(series, column); });
}

std::optional<double> ComparedCounters::level(const Series& series) const {
  const auto own = during(series);
  return own ? own : usual(series);
}

std::string ComparedCounters::text(const Series& series) const {
  for (const size_t column : {kDuring, kDuring - 1, kDuring + 1}) {
    if (const std::string found = grid_.text(series, column); !found.empty()) return printable(found);
  }
  return {};
}

Scene::Scene(const Recording& recording, Query selection, const std::stop_token& stop)
    : recording(recording),
      stop(stop),
      query(std::move(selection)),
      cpus(query.cpus.empty() ? recording.cpus() : query.cpus),
      spikes(find_spikes(recording, query, kUsualReach / 2, stop).spikes),
      focus(query),
      unusual(query.span) {
  event = recording.event_named(query.event);
  // One that only brushes the selection is not what was asked about.
  const auto first = std::ranges::find_if(spikes, [this](const Spike& one) {
    return one.pattern != SpikePattern::stall &&
           one.span.clipped_to(query.span).length() >= std::min(one.span.length(), query.span.length()) / 5;
  });
  if (first != spikes.end()) {
    spike = *first;
    focus.span = first->span.clipped_to(query.span);
    unusual = first->span;
  }
  busy = busy_shares(recording, focus, stop);
  if (spike && query.has_cpu(first->cpu)) {
    focus.cpus = {first->cpu};
  } else {
    const auto load = [this](CpuId cpu) { return busy.contains(cpu) ? busy.at(cpu) : -1; };
    focus.cpus = {cpus.empty() ? kUnknownCpu : std::ranges::max(cpus, {}, load)};
  }
  cores =
      survey_cores(recording, query, {query.span, focus.span, around(recording, query.span), unusual}, stop);
  in_focus = {
      recording, focus.span, unusual,
      kCpuTimeMetrics | kFrequencyMetrics |
          metric_set({Metric::interrupts, Metric::softirqs, Metric::irq_affinity, Metric::event_count}),
      stop};
  in_selection = {recording, query.span, query.span,
                  kCpuTimeMetrics | metric_range(Metric::numa_hit, Metric::file_bytes) |
                      metric_range(Metric::cgroup_quota, Metric::process_memory) |
                      metric_range(Metric::cgroup_cpuset, Metric::thread_policy) |
                      metric_set({Metric::queue_wait}),
                  stop};
}

double Scene::due_ticks(CpuId cpu, TickCounts SurveyCounts::* when) const {
  const auto core = cores.find(cpu);
  const double taken = core == cores.end() ? 0 : static_cast<double>((core->second.sum.*when).all);
  if (event.period == 0ns) return taken;
  ComparedSide side{recording, {when == &SurveyCounts::focus ? focus.span : query.span, query.event, {cpu}}};
  if (when == &SurveyCounts::usual) {
    side.query.span = around(recording, query.span);
    side.except = unusual;
  }
  return std::max(taken, ratio(sampled_time(side), event.period));
}

std::string Scene::why_unsampled() const {
  constexpr uint64_t kFewestTicks = 5;
  if (query.event.empty()) return "There are only counters here, and `corescope record` also takes stacks.";
  TickCounts sum;
  for (const auto& [cpu, core] : cores) sum += core.sum.selected;
  if ((query.filters_threads() || query.filters_stacks() || query.kinds != kBusyKinds) && sum.matching == 0)
    return "No sample matches the selection.";
  const double ticks = event.samples_idle ? static_cast<double>(sum.all) /
                                                static_cast<double>(std::max<size_t>(1, cores.size()))
                                          : due_ticks(cpu(), &SurveyCounts::selected);
  if (ticks >= kFewestTicks) return {};
  return fmt::format(
      "The selection has only {} for a CPU, so choose a longer time or record with a higher -F.",
      counted(static_cast<uint64_t>(ticks), "sample"));
}

std::string Scene::why_unknown(std::string_view what, const std::string& source) const {
  return fmt::format("{} unknown: {}.", what, printable(why_unrecorded(recording, query.span, source)));
}

std::string Scene::command(std::string_view name, const Query& selection, std::string_view more) const {
  Query shown = selection;
  if (shown.cpus == std::vector{kUnknownCpu}) shown.cpus.clear();
  return printable(fmt::format("`corescope {}{}{}{}`", name, selection_arguments(shown, recording),
                               more.empty() ? "" : " ", more));
}

}  // namespace corescope
