#include <algorithm>

#include "analysis/counters/subjects.h"
#include "analysis/counters/traces.h"
#include "analysis/explain/checks.h"
#include "analysis/query/sample_filter.h"
#include "analysis/recording/labels.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

/// In seconds. Any thread may have to wait for a few of the scheduler's turns.
constexpr double kLeastQueueingOfAnOwner = 0.05;

/// Why a core is somebody's.
struct Reservation {
  CpuId cpu{};
  NamedThread owner;
  std::string cpuset;  ///< The cgroup, all of which belongs there.
  std::string words;
  bool has_queued = false;  ///< The owner is known to have waited for the core.

  bool admits(const NamedThread& thread) const {
    return (thread.pid == owner.pid && owner.pid > 0) || thread.tid == owner.tid || thread.tid == 0 ||
           (!cpuset.empty() && selects_cgroup(cpuset, thread.cgroup));
  }
};

struct Theft {
  Reservation core;
  NamedThread thief;
  double seconds = 0;
};

bool lists_cpu(const std::string& list, CpuId cpu, size_t at_most = kMaxCpus) {
  const std::vector<CpuId> cpus = parse_cpu_list(list).value_or(std::vector<CpuId>());
  return cpus.size() <= at_most && std::ranges::binary_search(cpus, cpu);
}

class Reservations {
 public:
  explicit Reservations(const Scene& scene) : scene_(scene) {
    for (const CounterRow& row : scene.in_selection.grid().rows_of(Metric::thread_affinity))
      affinities_[task_of(row.series.subject).id] = scene.in_selection.text(row.series);
    for (const CounterRow& row : scene.in_selection.grid().rows_of(Metric::cgroup_cpuset)) {
      if (row.series.detail == "exclusive" && row.series.subject != "/")
        cpusets_.emplace_back(row.series.subject, scene.in_selection.text(row.series));
    }
  }

  bool are_known() const { return !affinities_.empty() || !cpusets_.empty() || !isolated_.empty(); }

  /// A thief may be pinned too. The owner is the thread with a claim that usually runs most. Of light ones it
  /// is the one that waited longest, since it is the thief who runs.
  std::optional<Reservation> of(CpuId cpu, const CoreSurvey& core,
                                const std::vector<std::pair<NamedThread, double>>& queued) const {
    const auto busiest = [&](TickCounts SurveyCounts::* when) {
      std::optional<Reservation> best;
      auto most = static_cast<uint64_t>(std::max(5.0, 0.2 * scene_.due_ticks(cpu, when)));
      for (const auto& [thread, counts] : core.threads) {
        if ((counts.*when).busy < most) continue;
        if (auto claim = claim_of(cpu, thread))
          std::tie(best, most) = std::pair(std::move(claim), (counts.*when).busy);
      }
      return best;
    };
    if (auto owner = busiest(&SurveyCounts::usual)) return owner;
    for (const auto& [thread, seconds] : queued) {
      // The kernel's threads for each CPU, such as kworker/3:1, are pinned and own nothing.
      if (seconds < kLeastQueueingOfAnOwner || thread.comm.find('/') != std::string::npos) continue;
      if (auto claim = claim_of(cpu, thread)) return claim;
    }
    // One that is there only now has no right to the core, if another usually is.
    auto owner = busiest(&SurveyCounts::selected);
    const auto is_older = [&](const auto& entry) {
      const uint64_t usual = entry.second.usual.busy;
      return entry.first.pid != owner->owner.pid && usual >= 5 &&
             usual > core.threads.at(owner->owner).usual.busy && claim_of(cpu, entry.first);
    };
    const auto older = owner ? std::ranges::find_if(core.threads, is_older) : core.threads.end();
    return older != core.threads.end() ? claim_of(cpu, older->first) : owner;
  }

 private:
  std::optional<Reservation> claim_of(CpuId cpu, const NamedThread& thread) const {
    const std::string owner = task_text(thread.comm, thread.tid, thread.workload);
    if (thread.tid <= 0) return std::nullopt;
    for (const auto& [cgroup, list] : cpusets_) {
      if (lists_cpu(list, cpu) && selects_cgroup(cgroup, thread.cgroup))
        return Reservation{cpu, thread, cgroup,
                           fmt::format("which the exclusive cpuset {} keeps for {}",
                                       cgroup_label(cgroup, workload_of(cgroup, scene_.workloads)), owner)};
    }
    if (lists_cpu(isolated_, cpu)) return Reservation{cpu, thread, "", "which is isolated for " + owner};
    const auto affinity = affinities_.find(thread.tid);
    const size_t few = std::clamp<size_t>(scene_.inquiry.recording.cpus().size() / 8, 1, 4);
    if (affinity == affinities_.end() || !lists_cpu(affinity->second, cpu, few)) return std::nullopt;
    return Reservation{cpu, thread, "", fmt::format("to which {} is pinned", owner)};
  }

  const Scene& scene_;
  std::string isolated_ = scene_.inquiry.recording.latest_header().fact("isolated");
  std::map<Pid, std::string> affinities_;
  std::vector<std::pair<std::string, std::string>> cpusets_;
};

/// The threads that stood in a CPU's queue for a noticeable time and for longer than they ran, the longest
/// first.
std::vector<std::pair<NamedThread, double>> queued_on(const Scene& scene, CpuId cpu, const CoreSurvey& core,
                                                      const std::map<TraceOwner, TraceTally>& traces) {
  constexpr double kLeastSeconds = 0.02;
  std::vector<std::pair<NamedThread, double>> queued;
  for (const auto& [owner, tally] : traces) {
    if (owner.kind != TraceKind::wait || owner.cpu != cpu) continue;
    const auto sampled = std::ranges::find_if(core.threads, [&](const auto& entry) {
      return entry.first.tid == owner.number && entry.first.comm == printable(owner.name);
    });
    const bool is_sampled = sampled != core.threads.end();
    const double ran =
        is_sampled ? static_cast<double>(sampled->second.selected.busy) * to_seconds(scene.event.period) : 0;
    if (to_seconds(tally.longest) >= kLeastSeconds && to_seconds(tally.total) > ran)
      queued.emplace_back(is_sampled ? sampled->first : NamedThread{-1, owner.number, printable(owner.name)},
                          to_seconds(tally.total));
  }
  if (scene.spike && scene.spike->cpu == cpu) {
    for (const HeldUp& victim : scene.spike->held_up) {
      if (victim.reason == WaitReason::runnable) queued.emplace_back(victim.thread, victim.seconds);
    }
  }
  std::ranges::stable_sort(queued, std::greater(), [](const auto& entry) { return entry.second; });
  return queued;
}

/// By the process, since a thief may have many threads.
std::optional<Theft> worst_theft(const Scene& scene, const Reservation& reserved, const CoreSurvey& core,
                                 const std::map<TraceOwner, TraceTally>& traces) {
  std::map<Pid, Theft> thefts;
  const auto add = [&](const NamedThread& thread, double seconds) {
    if (reserved.admits(thread) || seconds == 0) return;
    thefts.try_emplace(thread.pid > 0 ? thread.pid : thread.tid, Theft{reserved, thread})
        .first->second.seconds += seconds;
  };
  bool is_traced = false;
  for (const auto& [owner, tally] : traces) {
    if (owner.kind != TraceKind::run || owner.cpu != reserved.cpu) continue;
    is_traced = true;
    const auto sampled =
        std::ranges::find(core.threads, owner.number, [](const auto& entry) { return entry.first.tid; });
    add(sampled != core.threads.end() ? sampled->first : NamedThread{-1, owner.number, printable(owner.name)},
        to_seconds(tally.total));
  }
  for (const auto& [thread, counts] : core.threads) {
    if (!is_traced) add(thread, static_cast<double>(counts.selected.busy) * to_seconds(scene.event.period));
  }
  const auto worst =
      std::ranges::max_element(thefts, {}, [](const auto& entry) { return entry.second.seconds; });
  // One tick may be the chance sight of some microseconds.
  const double least = std::max(is_traced ? 0.005 : 1.5 * to_seconds(scene.event.period),
                                0.015 * to_seconds(scene.query.span.length()));
  return worst != thefts.end() && worst->second.seconds >= least ? std::optional(worst->second)
                                                                 : std::nullopt;
}

/// Nothing is taken from an owner whose work has not begun, or is over. Only a core that idles shows that,
/// since an owner that is held off all the time has no ticks either.
WallInterval time_of_the_owner(const Reservation& reserved, const CoreSurvey& core, WallInterval selected) {
  const auto owner = core.threads.find(reserved.owner);
  if (reserved.has_queued || owner == core.threads.end()) return selected;
  const SurveyCounts& own = owner->second;
  return selected.clipped_to({core.idle.first < own.first ? own.first : selected.start,
                              core.idle.last > own.last ? own.last : selected.end});
}

std::optional<Theft> theft_from(const Scene& scene, const Reservation& reserved,
                                const std::map<TraceOwner, TraceTally>& traces) {
  const CoreSurvey& core = scene.cores.at(reserved.cpu);
  std::optional<Theft> theft = worst_theft(scene, reserved, core, traces);
  const Query owned{time_of_the_owner(reserved, core, scene.query.span), scene.query.event, {reserved.cpu}};
  if (!theft || owned.span == scene.query.span) return theft;
  if (owned.span.empty()) return std::nullopt;
  return worst_theft(
      scene, reserved,
      survey_cores(scene.inquiry, owned, {.selected = owned.span, .window = owned.span})[reserved.cpu],
      tally_traces(scene.inquiry, {owned.span, {}, owned.cpus}));
}

/// The second in which the thief ran most. A replay of all the time would drown its turns in the owner's.
Query worst_second(const Scene& scene, const Theft& theft) {
  Query on_core{scene.query.span, scene.query.event, {theft.core.cpu}};
  Query of_thief = on_core;
  of_thief.tids = {theft.thief.tid};
  std::map<WallTime, size_t> ticks;
  for (const Tick& tick : read_ticks(scene.inquiry, of_thief, TickChoice::matching).ticks)
    ++ticks[floor_to(tick.time, 1s)];
  const auto worst = std::ranges::max_element(ticks, {}, [](const auto& entry) { return entry.second; });
  if (worst != ticks.end()) on_core.span = on_core.span.clipped_to({worst->first, worst->first + 1s});
  return on_core;
}

Finding theft_finding(const Scene& scene, const Theft& theft,
                      const std::map<TraceOwner, TraceTally>& traces) {
  const Reservation& core = theft.core;
  const std::string policy = scene.in_selection.text(
      {Metric::thread_policy, kUnknownCpu, fmt::format("{} {}", theft.thief.tid, theft.thief.comm)});
  Finding finding{
      Verdict::found,
      fmt::format("{}{} ran for {} on {}, {}",
                  task_text(theft.thief.comm, theft.thief.tid, theft.thief.workload),
                  policy.empty() || policy == "other nice 0" ? "" : ", with the policy " + policy + ",",
                  format_duration(scaled(1s, theft.seconds)), cpu_label(core.cpu), core.words),
      {fmt::format("Keep {} off that core", theft.thief.comm),
       FurtherLook{FurtherLook::View::replay, worst_second(scene, theft), "shows each turn"}}};
  auto& evidence = finding.evidence.emplace<TheftEvidence>(
      TheftEvidence{core.cpu, theft.thief, core.owner, theft.seconds, policy});
  finding.seconds = theft.seconds;
  const CoreSurvey& survey = scene.cores.at(core.cpu);
  if (const auto thief = survey.threads.find(theft.thief); thief != survey.threads.end())
    finding.is_background =
        scene.is_as_usual(theft.seconds / to_seconds(scene.query.span.length()),
                          part_of(thief->second.usual.busy, scene.due_ticks(core.cpu, &SurveyCounts::usual)));
  const auto waits = std::ranges::find_if(traces, [&](const auto& entry) {
    return entry.first.kind == TraceKind::wait && entry.first.cpu == core.cpu &&
           entry.first.number == core.owner.tid && printable(entry.first.name) == core.owner.comm;
  });
  if (waits != traces.end()) {
    finding.summary.text +=
        fmt::format("; {} waited {}, at most {} at a time", core.owner.comm,
                    format_duration(waits->second.total), format_duration(waits->second.longest));
    evidence.wait = waits->second.total;
    evidence.longest_wait = waits->second.longest;
  } else if (const auto wait = scene.in_selection.during({Metric::queue_wait, core.cpu}); wait > 0.0) {
    const Nanos waited = scaled(100us, *wait * scene.in_selection.seconds());
    finding.summary.text += fmt::format("; tasks waited {} in its queue", format_duration(waited));
    evidence.queue_wait = waited;
  } else {
    end_with(finding.summary, "; ",
             {"who waited how long is unknown", Remedy::trace_scheduler, format_cpu_list({&core.cpu, 1})});
  }
  return finding;
}

Finding look_for_theft(const Scene& scene) {
  if (const Note why = scene.why_unsampled(); !why.empty()) return {Verdict::unknown, why};
  const Reservations reservations(scene);
  const bool was_busy = std::ranges::any_of(scene.cores, [&](const auto& entry) {
    return part_of(entry.second.sum.selected.busy, scene.due_ticks(entry.first, &SurveyCounts::selected)) >=
           0.2;
  });
  const bool held_up_any = scene.spike && !scene.spike->held_up.empty();
  if (!was_busy && !held_up_any)
    return {Verdict::clear, "No selected core was even 20% busy, so none was fought over"};
  if (!reservations.are_known())
    return {Verdict::unknown, scene.why_unknown("Which threads are pinned is", "processes")};
  std::vector<Reservation> reserved;
  const std::map<TraceOwner, TraceTally> traces =
      tally_traces(scene.inquiry, {scene.query.span, {}, scene.query.cpus});
  Query traced{scene.query.span};
  for (const auto& [cpu, core] : scene.cores) {
    const auto queued = queued_on(scene, cpu, core, traces);
    if (auto reservation = reservations.of(cpu, core, queued)) {
      reservation->has_queued = std::ranges::any_of(
          queued, [&](const auto& entry) { return entry.first.tid == reservation->owner.tid; });
      reserved.push_back(std::move(*reservation));
      traced.cpus.push_back(cpu);
    }
  }
  if (reserved.empty())
    return {Verdict::clear,
            "No busy thread has a selected core to itself by pinning, isolation or an exclusive cpuset"};
  Theft worst;
  for (const Reservation& reservation : reserved) {
    const auto theft = theft_from(scene, reservation, traces);
    if (theft && theft->seconds > worst.seconds) worst = *theft;
  }
  if (worst.seconds > 0) return theft_finding(scene, worst, traces);
  return {Verdict::clear,
          fmt::format("No other process took 1.5% of {}{}", describe_cpus(traced.cpus),
                      reserved.size() == 1 ? ", " + reserved.front().words : ", which have their owners"),
          {},
          ReservedCores{traced.cpus}};
}

}  // namespace

Finding check_stolen_core(const Scene& scene) {
  Finding finding = look_for_theft(scene);
  if (finding.verdict == Verdict::clear && scene.lacks_other_programs())
    return {Verdict::unknown, {"Other programs were not sampled", Remedy::record_whole_machine}};
  return finding;
}

}  // namespace corescope
