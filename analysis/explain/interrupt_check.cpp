#include <algorithm>

#include "analysis/counters/cpu_times.h"
#include "analysis/explain/checks.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

/// An interrupt line or softirq on one CPU.
struct Firing {
  Series series;
  double rate = 0;
  double of_machine = 0;
  std::optional<double> usual;

  double excess() const { return rate - usual.value_or(0); }

  std::string name() const {
    return printable(series.detail.empty() ? series.subject
                                           : fmt::format("{} ({})", series.subject, series.detail));
  }

  std::string text() const {
    return fmt::format("{} {} fired {} times a second{}, {} of the machine's",
                       series.metric == Metric::softirqs ? "the softirq" : "line", name(),
                       format_count(std::llround(rate)),
                       usual ? fmt::format(" (usually {})", format_count(std::llround(*usual))) : "",
                       percent_text(of_machine));
  }
};

/// For each CPU, the one that fired most beyond its usual. Local timers are left out: sampling is one.
std::map<CpuId, Firing> busiest_firings(const ComparedCounters& counters, Metric metric) {
  std::map<std::string, double> on_machine;
  for (const CounterRow& row : counters.grid().rows_of(metric))
    on_machine[row.series.subject] += counters.during(row.series).value_or(0);
  std::map<CpuId, Firing> firings;
  for (const CounterRow& row : counters.grid().rows_of(metric)) {
    const double rate = counters.during(row.series).value_or(0);
    if (rate == 0 || row.series.subject == "LOC" || row.series.detail.ends_with("arch_timer")) continue;
    const Firing firing{row.series, rate, rate / on_machine[row.series.subject], counters.usual(row.series)};
    // A steady flood has no excess, and is still the busiest.
    const auto heat = [](const Firing& one) { return one.excess() + (one.rate / 2); };
    if (const auto [entry, added] = firings.try_emplace(row.series.cpu, firing);
        heat(firing) > heat(entry->second))
      entry->second = firing;
  }
  return firings;
}

struct InterruptLoad {
  CpuId cpu{};
  double share = 0;
  std::optional<double> usual;
};

std::optional<InterruptLoad> load_from_counters(const Scene& scene, CpuId cpu) {
  const CpuTimeRows rows(scene.in_focus.grid(), cpu);
  const auto share_in = [&rows](size_t column) -> std::optional<double> {
    const auto times = rows.at(column);
    if (!times || !times->of(Metric::cpu_soft)) return std::nullopt;
    return (times->of(Metric::cpu_irq).value_or(0) + times->of(Metric::cpu_soft).value_or(0)) / 100;
  };
  const auto share = share_in(ComparedCounters::kDuring);
  return share ? std::optional(InterruptLoad{cpu, *share, scene.in_focus.usual_of(share_in)}) : std::nullopt;
}

/// Samples see short bursts, and only the kernel's own times see hard interrupts.
std::optional<InterruptLoad> load_on(const Scene& scene, CpuId cpu, bool is_sampled) {
  const auto counted_load = load_from_counters(scene, cpu);
  const auto core = scene.cores.find(cpu);
  if (!is_sampled || core == scene.cores.end()) return counted_load;
  const SurveyCounts& ticks = core->second.sum;
  const double usual_ticks = scene.due_ticks(cpu, &SurveyCounts::usual);
  const InterruptLoad sampled{
      cpu,
      ticks.focus.softirq < 4 ? 0 : part_of(ticks.focus.softirq, scene.due_ticks(cpu, &SurveyCounts::focus)),
      usual_ticks < 50 ? std::nullopt : std::optional(part_of(ticks.usual.softirq, usual_ticks))};
  return counted_load && counted_load->share > sampled.share ? counted_load : sampled;
}

bool is_concentrated(const Firing& line) {
  return line.of_machine >= 0.8 && parse_number<uint32_t>(line.series.subject) &&
         (line.usual ? line.rate >= std::max(1000.0, 5 * *line.usual) : false);
}

}  // namespace

Finding check_interrupts(const Scene& scene) {
  const Note unsampled = scene.why_unsampled();
  std::vector<InterruptLoad> loads;
  for (const CpuId cpu : scene.cpus) {
    if (const auto load = load_on(scene, cpu, unsampled.empty())) loads.push_back(*load);
  }
  if (loads.empty())
    return {Verdict::unknown,
            unsampled.empty() ? scene.why_unknown("Interrupts are", "interrupts") : unsampled};
  const std::map<CpuId, Firing> lines = busiest_firings(scene.in_focus, Metric::interrupts);
  const std::map<CpuId, Firing> softirqs = busiest_firings(scene.in_focus, Metric::softirqs);
  double machine = 0;
  for (const auto& [cpu, busy] : scene.busy)
    machine += load_on(scene, cpu, unsampled.empty()).value_or(InterruptLoad{}).share;
  const auto stands_out = [&](const InterruptLoad& load) {
    const double others =
        std::max(0.0, machine - load.share) / static_cast<double>(std::max<size_t>(2, scene.busy.size()) - 1);
    return (load.share >= 0.1 &&
            (load.share >= (3 * others) + 0.1 || load.share >= load.usual.value_or(1) + 0.15)) ||
           (lines.contains(load.cpu) && is_concentrated(lines.at(load.cpu)));
  };
  const InterruptLoad worst = std::ranges::max(
      loads, {}, [&](const InterruptLoad& load) { return std::pair(stands_out(load), load.share); });
  Finding finding{stands_out(worst) ? Verdict::found : Verdict::clear,
                  fmt::format("{} spent {}{} in interrupts and softirqs", cpu_label(worst.cpu),
                              percent_text(worst.share), usually(worst.usual)),
                  {},
                  InterruptEvidence{worst.cpu, worst.share, worst.usual}};
  if (finding.verdict == Verdict::clear) {
    if (loads.size() > 1) finding.summary.text += ", and no selected CPU spent more";
    return finding;
  }
  finding.seconds = worst.share * to_seconds(scene.focus.span.length());
  const auto line = lines.find(worst.cpu);
  finding.is_background =
      scene.is_as_usual(worst.share, worst.usual) && (line == lines.end() || !is_concentrated(line->second));
  const Query on_core{scene.focus.span, scene.query.event, {worst.cpu}, only(SampleKind::softirq)};
  std::string_view joint = ": ";
  auto& evidence = std::get<InterruptEvidence>(finding.evidence);
  for (const auto& [source, firings] : {std::pair{&evidence.softirq, &softirqs}, {&evidence.line, &lines}}) {
    const auto firing = firings->find(worst.cpu);
    if (firing == firings->end() || firing->second.rate < 100) continue;
    finding.summary.text += fmt::format("{}{}", std::exchange(joint, "; "), firing->second.text());
    *source = {firing->second.name(), firing->second.rate};
    if (const std::string affinity =
            scene.in_focus.text({Metric::irq_affinity, kUnknownCpu, firing->second.series.subject});
        !affinity.empty()) {
      finding.summary.text += ", with the affinity " + affinity;
      evidence.affinity = affinity;
    }
  }
  if (lines.empty() && softirqs.empty())
    end_with(finding.summary, "; ", scene.why_unknown("which ones is", "interrupts"));
  finding.next = {
      evidence.line ? "Spread the line or its queues over more cores" : "Spread that work over more cores",
      FurtherLook{FurtherLook::View::stacks, on_core, "shows the work"}};
  return finding;
}

}  // namespace corescope
