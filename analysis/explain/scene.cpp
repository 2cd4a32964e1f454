#include "analysis/explain/scene.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/counters/subjects.h"
#include "analysis/views/baseline.h"
#include "analysis/views/difference.h"
#include "analysis/views/layers.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

std::map<CpuId, double> busy_shares(const Inquiry& inquiry, const Query& query) {
  const Query machine{query.span, query.event};
  const Nanos step = std::max<Nanos>(1s, step_for(inquiry.recording, machine, query.span, 10));
  const HeatGrid grid =
      build_layer_grid(inquiry, machine, HeatLayer::samples, query.span, step, HeatRows::each_cpu);
  std::map<CpuId, double> shares;
  for (size_t row = 0; row < grid.cpus.size(); ++row) {
    if (const auto share = mean_share(grid, row, query.span)) shares[grid.cpus[row]] = *share;
  }
  return shares;
}

}  // namespace

ComparedCounters::ComparedCounters(const Inquiry& inquiry, WallInterval during, WallInterval unusual,
                                   MetricSet metrics) {
  const auto whole_seconds = [](WallInterval span) {
    return WallInterval{floor_to(span.start, 1s), ceil_to(span.end, 1s)};
  };
  unusual = whole_seconds(unusual.joined_with(during));
  grid_ = read_counter_grid(inquiry,
                            {{unusual.start - kUsualReach, unusual.start},
                             whole_seconds(during).clipped_to(inquiry.recording.span()),
                             {unusual.end, unusual.end + kUsualReach}},
                            metrics);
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

ComparedCounters counters_of_selection(const Inquiry& inquiry, WallInterval span) {
  return {inquiry, span, span,
          metrics_of({MetricFamily::cpu_time, MetricFamily::numa, MetricFamily::disk, MetricFamily::cgroup,
                      MetricFamily::memcg, MetricFamily::process, MetricFamily::thread}) |
              metric_set({Metric::queue_wait})};
}

Scene::Scene(const Inquiry& inquiry, Query selection, std::span<const Spike> spikes,
             const std::optional<Cause>& cause, ComparedCounters of_selection)
    : inquiry(inquiry),
      query(std::move(selection)),
      cpus(query.cpus.empty() ? inquiry.recording.cpus() : query.cpus),
      cause(cause),
      focus(query),
      unusual(query.span),
      in_selection(std::move(of_selection)) {
  event = inquiry.recording.event_named(query.event);
  const auto ran_here = [this](const Spike& one) { return !one.is_waiting() && is_within(one, query.span); };
  auto first = std::ranges::find_if(spikes, ran_here);
  // A core that is always full says more than a blip that is no incident.
  const auto constant =
      std::ranges::find_if(spikes, [&](const Spike& one) { return one.is_constant && ran_here(one); });
  if (constant != spikes.end() && !first->incident && 5 * first->span.length() < query.span.length())
    first = constant;
  if (first != spikes.end()) {
    spike = *first;
    focus.span = first->span.clipped_to(query.span);
    unusual = first->span;
  }
  busy = busy_shares(inquiry, focus);
  if (spike && query.has_cpu(first->cpu)) {
    focus.cpus = {first->cpu};
  } else {
    const auto load = [this](CpuId cpu) { return busy.contains(cpu) ? busy.at(cpu) : -1; };
    focus.cpus = {cpus.empty() ? kUnknownCpu : std::ranges::max(cpus, {}, load)};
  }
  cores =
      survey_cores(inquiry, query, {query.span, focus.span, around(inquiry.recording, query.span), unusual});
  in_focus = {inquiry, focus.span, unusual,
              kCpuTimeMetrics | kFrequencyMetrics |
                  metric_set({Metric::interrupts, Metric::softirqs, Metric::irq_affinity, Metric::event_count,
                              Metric::event_missed_time})};
}

bool Scene::is_as_usual(double share, std::optional<double> usual) const {
  constexpr Nanos kLeastOutside = 2s;
  return around(inquiry.recording, query.span).length() >= query.span.length() + kLeastOutside &&
         usual >= 0.7 * share;
}

double Scene::due_ticks(CpuId cpu, TickCounts SurveyCounts::* when) const {
  const auto core = cores.find(cpu);
  const double taken = core == cores.end() ? 0 : static_cast<double>((core->second.sum.*when).all);
  if (event.period == 0ns) return taken;
  ComparedSide side{inquiry, {when == &SurveyCounts::focus ? focus.span : query.span, query.event, {cpu}}};
  if (when == &SurveyCounts::usual) {
    side.query.span = around(inquiry.recording, query.span);
    side.except = unusual;
  }
  return std::max(taken, ratio(sampled_time(side), event.period));
}

Note Scene::why_unsampled() const {
  constexpr uint64_t kFewestTicks = 5;
  if (query.event.empty()) return {"There are only counters here", Remedy::record_stacks};
  TickCounts sum;
  for (const auto& [cpu, core] : cores) sum += core.sum.selected;
  if (query.filters_samples() && sum.matching == 0) return "No sample matches the selection";
  const double ticks = event.samples_idle ? static_cast<double>(sum.all) /
                                                static_cast<double>(std::max<size_t>(1, cores.size()))
                                          : due_ticks(cpu(), &SurveyCounts::selected);
  if (ticks >= kFewestTicks) return {};
  return {fmt::format("The selection has only {} for a CPU", counted(static_cast<uint64_t>(ticks), "sample")),
          Remedy::select_more_samples};
}

bool Scene::lacks_other_programs() const {
  return !query.event.empty() &&
         std::ranges::any_of(inquiry.recording.segments(), [this](const Segment& segment) {
           if (!segment.span.overlaps(query.span)) return false;
           const auto scope = segment.header().fact("scope");
           return !scope.empty() && scope != "machine";
         });
}

Note Scene::why_unknown(std::string_view what, const std::string& source) const {
  Note why = why_unrecorded(inquiry, query.span, source).after(fmt::format("{} unknown", what));
  why.text = printable(why.text);
  return why;
}

}  // namespace corescope
