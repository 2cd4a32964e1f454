// What one core did, against what it usually does.
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "analysis/counters/subjects.h"
#include "analysis/explain/checks.h"
#include "analysis/spikes/scans.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

/// Adds the thread and its stack to a sentence that has no end yet.
void name_the_work(const Scene& scene, Finding& finding) {
  // What fills the core need not be among the selected threads, and is no light spike.
  Query focus = of_all_threads(scene.focus);
  const std::optional<Spike> work = scene.spike && !scene.spike->stack.empty() && scene.spike->share >= 0.4
                                        ? scene.spike
                                        : portray_selection(scene.inquiry, focus);
  if (!work) {
    end_with(finding.summary, "; ", {"what ran is unknown", Remedy::record_stacks});
    return;
  }
  constexpr ptrdiff_t kShownFrames = 4;
  std::vector<std::string> frames;
  const auto own = std::ranges::find(work->stack | std::views::reverse, work->function);
  if (const auto below = own - work->stack.rbegin(); below > 0 && own != work->stack.rend()) {
    frames.push_back(shortened(work->stack.back(), 80));
    if (below > 1) frames.emplace_back("…");
  }
  for (auto frame = own; frame != work->stack.rend() && frame - own < kShownFrames; ++frame)
    frames.push_back(shortened(*frame, 80));
  const bool is_new = work->traits.is_new_code && !work->is_constant && work->occasions == 1;
  finding.summary.text += ": " + task_text(work->comm, work->tid, work->workload);
  if (!frames.empty())
    finding.summary.text +=
        fmt::format(", {} {}", is_new ? "with the new stack" : "most often in", fmt::join(frames, " < "));
  if (work->pattern == SpikePattern::hopping) focus.cpus = work->cpus;
  finding.next.look = is_new ? FurtherLook{FurtherLook::View::difference, focus, "shows all that is new"}
                             : FurtherLook{FurtherLook::View::stacks, focus, "shows its stacks"};
  std::get<SaturationEvidence>(finding.evidence).thread = static_cast<const ThreadPortrait&>(*work);
}

std::string idle_states_text(const ComparedCounters& counters, CpuId cpu) {
  std::vector<std::string> states;
  for (const CounterRow& row : counters.grid().rows_of(Metric::idle_state)) {
    if (const auto percent = counters.during(row.series); row.series.cpu == cpu && percent >= 1.0)
      states.push_back(fmt::format("{} {:.0f}%", printable(row.series.subject), *percent));
  }
  return fmt::to_string(fmt::join(states, ", "));
}

struct ClockReference {
  double mhz = 0;
  std::string_view words;
  double low_from = 0.85;
};

std::optional<ClockReference> clock_reference(const Scene& scene) {
  const CounterGrid& grid = scene.in_focus.grid();
  std::vector<double> peers;
  for (const auto& [cpu, share] : scene.busy) {
    const auto mhz = frequency_of(grid, cpu, ComparedCounters::kDuring);
    if (mhz && cpu != scene.cpu() && share >= 0.5 &&
        scene.in_focus.level({Metric::max_frequency, cpu}) ==
            scene.in_focus.level({Metric::max_frequency, scene.cpu()}))
      peers.push_back(*mhz);
  }
  std::ranges::sort(peers);
  std::vector<ClockReference> references;
  if (const auto own =
          scene.in_focus.usual_of([&](size_t column) { return frequency_of(grid, scene.cpu(), column); }))
    references.push_back({*own, "its usual"});
  if (!peers.empty()) references.push_back({peers[peers.size() / 2], "the other busy cores'"});
  // The highest is a turbo clock, which a healthy core may stay well below.
  if (const auto highest = scene.in_focus.level({Metric::max_frequency, scene.cpu()}))
    references.push_back({*highest, "its highest", 0.5});
  if (references.empty()) return std::nullopt;
  return std::ranges::max(references, {}, [](const ClockReference& one) { return one.mhz * one.low_from; });
}

}  // namespace

Finding check_saturated_core(const Scene& scene) {
  if (const Note why = scene.why_unsampled(); !why.empty() && !scene.query.event.empty())
    return {Verdict::unknown, why};
  if (scene.cpu() == kUnknownCpu)
    return {Verdict::unknown, {"The samples have no CPU numbers", Remedy::record_cpu_numbers}};
  if (!scene.busy.contains(scene.cpu()))
    return {Verdict::unknown, "Nothing was measured on the selected CPUs in this time"};
  const bool hops = scene.spike && scene.spike->pattern == SpikePattern::hopping;
  const bool is_load = hops || (scene.spike && scene.spike->is_of_load() && scene.spike->cpus.size() == 1 &&
                                scene.spike->share >= kSaturatedShare);
  const double share = is_load ? scene.spike->share : scene.busy.at(scene.cpu());
  const auto usual = is_load && !scene.spike->is_constant ? std::optional(scene.spike->usual) : std::nullopt;
  double sum = 0;
  for (const auto& [cpu, busy] : scene.busy) sum += busy;
  const bool has_others = scene.busy.size() > 1 && !scene.lacks_other_programs();
  const double others = has_others ? std::max(0.0, sum - (hops ? share : scene.busy.at(scene.cpu()))) /
                                         static_cast<double>(scene.busy.size() - 1)
                                   : 0;

  Finding finding{Verdict::clear,
                  {},
                  {},
                  SaturationEvidence{scene.cpu(), scene.focus.span, share, usual,
                                     has_others ? std::optional(others) : std::nullopt}};
  if (share < kSaturatedShare && scene.lacks_other_programs()) {
    return {Verdict::unknown,
            {fmt::format("What was recorded filled no core, and took {} of {}; what else ran is unknown",
                         percent_text(share), cpu_label(scene.cpu())),
             Remedy::record_whole_machine}};
  }
  if (share < kSaturatedShare) {
    finding.summary = fmt::format("No core was full: the busiest, {}, was {} busy", cpu_label(scene.cpu()),
                                  percent_text(share));
    return finding;
  }
  finding.summary = fmt::format(
      "{} {} busy{} for {}",
      hops ? fmt::format("One thread, hopping among CPUs {}, was", format_cpu_list(scene.spike->cpus))
           : cpu_label(scene.cpu()) + " was",
      percent_text(share), usually(usual), format_duration(scene.focus.span.length()));
  if (others > 0.5) {
    finding.summary.text += fmt::format(", but the others were {} busy too", percent_text(others));
    finding.next.look = {
        FurtherLook::View::stacks, {scene.focus.span, scene.query.event}, "shows what the whole machine ran"};
    return finding;
  }
  finding.verdict = Verdict::found;
  finding.seconds = (share - usual.value_or(0)) * to_seconds(scene.focus.span.length());
  const auto core = scene.cores.find(scene.cpu());
  const bool repeats = is_load && !scene.spike->may_be_cause && scene.spike->occasions > 2;
  finding.is_background =
      repeats || (core != scene.cores.end() &&
                  scene.is_as_usual(share, part_of(core->second.sum.usual.busy,
                                                   scene.due_ticks(scene.cpu(), &SurveyCounts::usual))));
  if (has_others) finding.summary.text += fmt::format(" while the others were {} busy", percent_text(others));
  name_the_work(scene, finding);
  if (repeats) finding.summary.text += "; the like keeps coming back";
  return finding;
}

Finding check_frequency(const Scene& scene) {
  const auto mhz = frequency_of(scene.in_focus.grid(), scene.cpu(), ComparedCounters::kDuring);
  if (!mhz) return {Verdict::unknown, scene.why_unknown("The clock is", "cpufreq")};
  const auto reference = clock_reference(scene);
  const std::string cpu = cpu_label(scene.cpu());
  if (!reference)
    return {Verdict::unknown,
            fmt::format(
                "{} ran at {:.0f} MHz, and there is no other time to compare; select a part of the recording",
                cpu, *mhz)};
  const std::string governor = scene.in_focus.text({Metric::governor, scene.cpu()});
  const std::string states = idle_states_text(scene.in_focus, scene.cpu());
  // A reading covers a whole second, of which a short burst is a small part.
  const double busy = (scene.busy.contains(scene.cpu()) ? scene.busy.at(scene.cpu()) : 0) *
                      std::min(1.0, 2 * to_seconds(scene.focus.span.length()) / scene.in_focus.seconds());
  const auto usual = scene.in_focus.usual_of(
      [&](size_t column) { return frequency_of(scene.in_focus.grid(), scene.cpu(), column); });
  const bool is_slow = busy >= 0.5 && *mhz < reference->mhz * reference->low_from;
  return {is_slow ? Verdict::found : Verdict::clear,
          fmt::format("{} ran at {:.0f} MHz against {} {:.0f}{}{}{}", cpu, *mhz, reference->words,
                      reference->mhz, busy >= 0.5 ? " while busy" : " and was not busy for long",
                      governor.empty() ? "" : ", under the governor " + governor,
                      states.empty() ? "" : ", asleep in " + states),
          is_slow ? NextStep{"Look at the governor, and at power and thermal limits",
                             FurtherLook{FurtherLook::View::frequency,
                                         {scene.focus.span, scene.query.event, scene.focus.cpus},
                                         "has the details"}}
                  : NextStep{},
          ClockEvidence{scene.cpu(), *mhz, reference->mhz, governor, states},
          {},
          busy * (1 - (*mhz / reference->mhz)) * to_seconds(scene.focus.span.length()),
          usual && scene.is_as_usual(reference->mhz - *mhz, reference->mhz - *usual)};
}

Finding check_cache(const Scene& scene) {
  const auto per = [&scene](CountedEvent part, CountedEvent whole) {
    return [=, &scene](size_t column) -> std::optional<double> {
      const auto above = count_of(scene.in_focus.grid(), part, scene.cpu(), column);
      const auto below = count_of(scene.in_focus.grid(), whole, scene.cpu(), column);
      return above && below > 0.0 ? std::optional(*above / *below) : std::nullopt;
    };
  };
  const auto ipc_in = per(CountedEvent::instructions, CountedEvent::cycles);
  const auto misses_in = per(CountedEvent::cache_misses, CountedEvent::instructions);
  const auto ipc = ipc_in(ComparedCounters::kDuring);
  if (!ipc) return {Verdict::unknown, scene.why_unknown("Instructions per cycle are", "count")};
  const auto usual_ipc = scene.in_focus.usual_of(ipc_in);
  const std::string cpu = cpu_label(scene.cpu());
  if (!usual_ipc)
    return {Verdict::unknown, fmt::format("{} ran {:.2f} instructions per cycle, and there is no other time "
                                          "to compare; select a part of the recording",
                                          cpu, *ipc)};
  const auto misses = misses_in(ComparedCounters::kDuring);
  const auto usual_misses = scene.in_focus.usual_of(misses_in);
  const bool has_misses = misses && usual_misses;
  const bool is_worse = *ipc < 0.7 * *usual_ipc && (!has_misses || *misses > 1.3 * *usual_misses);
  const CounterGrid& grid = scene.in_focus.grid();
  const bool is_scaled = std::ranges::any_of(grid.rows_of(Metric::event_count), [&](const CounterRow& row) {
    return row.series.cpu == scene.cpu() &&
           percent_scaled(grid, row.series, ComparedCounters::kDuring) >= 1.0;
  });
  return {is_worse ? Verdict::found : Verdict::clear,
          fmt::format("{} ran {:.2f} instructions per cycle (usually {:.2f}){}{}", cpu, *ipc, *usual_ipc,
                      has_misses ? fmt::format(" with {:.1f} cache misses in 1,000 (usually {:.1f})",
                                               *misses * 1000, *usual_misses * 1000)
                                 : ", and cache misses were not counted",
                      is_scaled ? "; the counts are estimates, since events took turns on the counters" : ""),
          is_worse ? NextStep{"If it ran its usual code, look at the cores that share its cache",
                              FurtherLook{FurtherLook::View::difference, scene.focus, "shows whether it did"}}
                   : NextStep{},
          CacheEvidence{scene.cpu(), *ipc, *usual_ipc, misses, usual_misses},
          {},
          (scene.busy.contains(scene.cpu()) ? scene.busy.at(scene.cpu()) : 0) * (1 - (*ipc / *usual_ipc)) *
              to_seconds(scene.focus.span.length())};
}

}  // namespace corescope
