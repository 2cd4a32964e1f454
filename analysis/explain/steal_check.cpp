#include <algorithm>
#include <numeric>

#include "analysis/counters/cpu_times.h"
#include "analysis/explain/checks.h"
#include "analysis/views/baseline.h"
#include "analysis/views/heatmap.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

/// One CPU's seconds around the selection.
struct StolenSeconds {
  CpuId cpu{};
  std::vector<std::optional<double>> shares;
  bool is_from_ticks = false;

  /// Ticks are also missed for other reasons, and a few of them by chance.
  bool is_stolen(size_t column) const { return shares[column] >= (is_from_ticks ? 0.2 : 0.05); }
};

struct StealTally {
  size_t known = 0;
  size_t stolen = 0;
  double sum = 0;
  double highest = 0;
};

StealTally tally_steal(const StolenSeconds& row, std::span<const WallInterval> columns, WallInterval span) {
  StealTally tally;
  for (size_t column = 0; column < columns.size(); ++column) {
    const auto share = row.shares[column];
    if (!share || !columns[column].overlaps(span)) continue;
    tally = {tally.known + 1, tally.stolen + (row.is_stolen(column) ? 1 : 0), tally.sum + *share,
             std::max(tally.highest, *share)};
  }
  return tally;
}

std::vector<StolenSeconds> stolen_seconds(const Scene& scene, const CounterGrid& counters,
                                          WallInterval window) {
  std::vector<StolenSeconds> rows;
  for (const CpuId cpu : scene.cpus) {
    const CpuTimeRows times(counters, cpu);
    StolenSeconds& row = rows.emplace_back(StolenSeconds{cpu});
    for (size_t column = 0; column < counters.columns.size(); ++column) {
      const auto percent = times.at(column).value_or(CpuTimes{}).of(Metric::cpu_steal);
      row.shares.push_back(percent ? std::optional(*percent / 100) : percent);
    }
  }
  if (!scene.event.samples_idle) return rows;
  const HeatGrid missed = build_heat_grid(scene.inquiry, {window, scene.query.event, scene.query.cpus},
                                          window, 1s, HeatRows::each_cpu, HeatCount::missed_ticks);
  for (size_t place = 0; place < missed.cpus.size(); ++place) {
    StolenSeconds& row = rows.emplace_back(StolenSeconds{missed.cpus[place], {}, true});
    for (const HeatCell& cell : missed.row(place))
      row.shares.push_back(cell.state == CellState::measured ? std::optional<double>(cell.share)
                                                             : std::nullopt);
    // A recording begins and ends inside a second, and not with the first and last tick.
    if (window.start <= scene.inquiry.recording.span().start) row.shares.front().reset();
    if (window.end >= scene.inquiry.recording.span().end) row.shares.back().reset();
  }
  return rows;
}

std::optional<SeriesDips> dips_of(const CounterGrid& counters, const CounterRow& series,
                                  const StolenSeconds& row) {
  std::array<std::vector<double>, 2> values;
  for (size_t column = 0; column < counters.columns.size(); ++column) {
    if (const auto value = counters.value_of(series, column); value && row.shares[column])
      values[row.is_stolen(column) ? 1 : 0].push_back(*value);
  }
  if (values[0].size() < 2 || values[1].empty()) return std::nullopt;
  std::ranges::sort(values[0]);
  const double level = values[0][values[0].size() / 2];
  // Throughput falls, and latency rises. By the mean, since a second with little steal may go either way.
  const double mean = std::reduce(values[1].begin(), values[1].end()) / static_cast<double>(values[1].size());
  const double sign = mean > level * 1.05 ? 1 : -1;
  SeriesDips dips{printable(series.series.subject), sign > 0};
  for (size_t side = 0; side < 2; ++side) {
    dips.seconds[side] = std::ssize(values[side]);
    dips.dips[side] = std::ranges::count_if(
        values[side], [&](double value) { return (value - level) * sign > 0.05 * std::abs(level); });
  }
  return dips;
}

void add_series(const CounterGrid& counters, const StolenSeconds& row, Finding& finding) {
  std::vector<SeriesDips> all;
  for (const CounterRow& series : counters.rows_of(Metric::user_series)) {
    if (auto dips = dips_of(counters, series, row)) all.push_back(std::move(*dips));
  }
  if (all.empty()) {
    finding.next.advice = {"This is evidence and no verdict: lay your throughput beside it",
                           Remedy::import_series};
    return;
  }
  const SeriesDips& closest =
      *std::ranges::max_element(all, {}, [](const SeriesDips& one) { return one.dips[1]; });
  finding.summary.text +=
      fmt::format("; {} {} by over 5% in {} of {} with steal, and in {} of {} without", closest.name,
                  closest.rose ? "rose" : "fell", closest.dips[1], counted(closest.seconds[1], "second"),
                  closest.dips[0], closest.seconds[0]);
  finding.next.advice = "This is evidence and no verdict: repeat the run at other hours and on another host";
  std::get<StealEvidence>(finding.evidence).series = closest;
}

/// Nearly every virtual machine has some steal at some time, so it is found only where it accounts for
/// something.
void weigh(const Scene& scene, const StealTally& inside, const StealTally& all, Finding& finding) {
  constexpr double kLeastBesideACause = 0.25;
  const auto& evidence = std::get<StealEvidence>(finding.evidence);
  const std::optional<SeriesDips>& series = evidence.series;
  const bool dips_with_it = series && 2 * series->dips[1] >= series->seconds[1] &&
                            series->dips[1] * series->seconds[0] > 2 * series->dips[0] * series->seconds[1];
  const auto usual =
      all.known > inside.known
          ? std::optional((all.sum - inside.sum) / static_cast<double>(all.known - inside.known))
          : std::nullopt;
  const bool has_other_cause = scene.cause && scene.cause->spike.pattern != SpikePattern::stall;
  finding.seconds = evidence.mean * to_seconds(scene.query.span.length());
  finding.is_background = !dips_with_it && scene.is_as_usual(evidence.mean / 2, usual);
  if (evidence.is_from_ticks && !dips_with_it) {
    finding.summary.text += "; that alone is no evidence of steal";
  } else if (finding.is_background) {
    finding.summary.text += fmt::format("; it has {} at other times", percent_text(usual.value_or(0)));
  } else if (!dips_with_it && has_other_cause && evidence.mean < kLeastBesideACause) {
    finding.summary.text += "; that is too little to account for the incident";
  } else {
    finding.verdict = Verdict::found;
    return;
  }
  finding.next = {};
}

}  // namespace

Finding check_steal(const Scene& scene) {
  const WallInterval window = around(scene.inquiry.recording, scene.query.span);
  const CounterGrid counters =
      read_counter_grid(scene.inquiry, even_columns(window, 1s),
                        kCpuTimeMetrics | metric_set({Metric::user_series}), scene.query.cpus);
  const std::vector<StolenSeconds> rows = stolen_seconds(scene, counters, window);
  const auto tally_of = [&](const StolenSeconds& row) {
    return tally_steal(row, counters.columns, scene.query.span);
  };
  // The hypervisor's own count comes before missed ticks.
  const auto worst = std::ranges::max_element(rows, {}, [&](const StolenSeconds& row) {
    const StealTally tally = tally_of(row);
    return std::tuple(tally.stolen != 0, tally.known != 0, !row.is_from_ticks, tally.sum);
  });
  const StealTally tally = worst == rows.end() ? StealTally{} : tally_of(*worst);
  if (tally.known == 0) return {Verdict::unknown, scene.why_unknown("Steal is", "cpu")};
  const bool is_bare = scene.inquiry.recording.latest_header().fact("hypervisor") == "none";
  Finding finding{Verdict::clear,
                  {},
                  {},
                  StealEvidence{worst->cpu, tally.highest, tally.sum / static_cast<double>(tally.known),
                                tally.stolen, tally.known, worst->is_from_ticks}};
  if (is_bare && (worst->is_from_ticks || tally.stolen == 0)) {
    finding.summary = "The host is no virtual machine";
  } else if (tally.stolen == 0) {
    finding.summary =
        fmt::format("{} at most {} in a second, which does not prove that a CPU is dedicated",
                    worst->is_from_ticks ? "Missed ticks were" : "Steal was", percent_text(tally.highest));
  } else {
    finding.summary = fmt::format("v{} {} in {} of {}, up to {}", cpu_label(worst->cpu),
                                  worst->is_from_ticks ? "missed ticks" : "had steal", tally.stolen,
                                  counted(tally.known, "second"), percent_text(tally.highest));
    add_series(counters, *worst, finding);
    weigh(scene, tally, tally_steal(*worst, counters.columns, window), finding);
  }
  return finding;
}

}  // namespace corescope
