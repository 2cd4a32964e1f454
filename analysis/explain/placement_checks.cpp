// Where memory is, and what cgroups allow.
#include <algorithm>

#include "analysis/counters/subjects.h"
#include "analysis/explain/checks.h"
#include "analysis/query/sample_filter.h"
#include "analysis/recording/labels.h"
#include "analysis/views/profile.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

struct Placement {
  NamedThread thread;
  std::map<int, uint64_t> ticks_by_node, usual_by_node;
  uint64_t ticks = 0, usual_ticks = 0;
  double kibibytes = 0;
  bool is_unplaced = false;  ///< Its process was too large for its nodes to be read.
  double far = 0;            ///< The share of its memory that was on another node, over its ticks.
  double usual_far = 0;
};

std::vector<Placement> placements_in(const Scene& scene, const std::map<CpuId, int>& nodes) {
  std::map<Pid, std::map<int, double>> memory;
  std::set<Pid> unplaced;
  for (const CounterRow& row : scene.in_selection.grid().rows_of(Metric::process_memory)) {
    const Pid pid = task_of(row.series.subject).id;
    if (row.series.detail == kUnknownNode) unplaced.insert(pid);
    memory[pid][parse_number<int>(row.series.detail).value_or(0)] =
        scene.in_selection.level(row.series).value_or(0);
  }
  std::map<Pid, Placement> threads;
  for (const auto& [cpu, core] : scene.cores) {
    for (const auto& [thread, counts] : core.threads) {
      if (!nodes.contains(cpu) || !memory.contains(thread.pid)) continue;
      Placement& placement = threads.try_emplace(thread.tid, Placement{thread}).first->second;
      placement.ticks_by_node[nodes.at(cpu)] += counts.selected.matching;
      placement.ticks += counts.selected.matching;
      placement.usual_by_node[nodes.at(cpu)] += counts.usual.matching;
      placement.usual_ticks += counts.usual.matching;
    }
  }
  std::vector<Placement> placements;
  for (auto& [tid, placement] : threads) {
    placement.is_unplaced = unplaced.contains(placement.thread.pid);
    std::map<int, double>& own = memory[placement.thread.pid];
    for (const auto& [node, size] : own) placement.kibibytes += size;
    if (placement.ticks < 5 || placement.kibibytes == 0) continue;
    for (const auto& [node, ticks] : placement.ticks_by_node)
      placement.far +=
          part_of(ticks, static_cast<double>(placement.ticks)) * (1 - (own[node] / placement.kibibytes));
    for (const auto& [node, ticks] : placement.usual_by_node)
      placement.usual_far += part_of(ticks, static_cast<double>(placement.usual_ticks)) *
                             (1 - (own[node] / placement.kibibytes));
    placements.push_back(std::move(placement));
  }
  return placements;
}

/// Where samples name cgroups, one that has none in a narrow selection is not its concern.
bool concerns_selection(const Scene& scene, const std::string& cgroup) {
  const bool is_allowed = allows_cgroup(scene.query, cgroup, workload_of(cgroup, scene.workloads));
  if (!scene.query.cgroups.empty()) return is_allowed;
  // The quota of a pod, or of a slice, also binds a container or unit inside it. Its samples show that.
  if (scene.query.chooses_cgroups() && is_allowed) return true;
  if (scene.query.cpus.empty() && !scene.query.chooses_threads()) return true;
  bool knows_cgroups = false;
  for (const auto& [cpu, core] : scene.cores) {
    for (const auto& [thread, counts] : core.threads) {
      if (counts.selected.matching != 0 && selects_cgroup(cgroup, thread.cgroup)) return true;
      knows_cgroups = knows_cgroups || thread.cgroup.size() > 1;
    }
  }
  return !knows_cgroups && !scene.query.chooses_cgroups();
}

std::optional<MemcgWalk> longest_walk(const Scene& scene) {
  std::optional<MemcgWalk> longest;
  for (const auto& [cpu, core] : scene.cores) {
    for (const auto when : {&SurveyCounts::focus, &SurveyCounts::selected}) {
      const uint64_t ticks = (core.sum.*when).in(CodePath::walking_memcgs);
      const double share = ticks < 4 ? 0 : part_of(ticks, scene.due_ticks(cpu, when));
      if (share < 0.1 || (longest && share <= longest->share)) continue;
      const auto walker = std::ranges::max_element(core.threads, {}, [when](const auto& entry) {
        return (entry.second.*when).in(CodePath::walking_memcgs);
      });
      longest = {cpu, walker->first, share};
    }
  }
  return longest;
}

}  // namespace

Finding check_numa(const Scene& scene) {
  const std::map<CpuId, int> nodes = nodes_of(scene.inquiry.recording.latest_header());
  if (nodes.empty()) return {Verdict::unknown, scene.why_unknown("The NUMA nodes are", "numa")};
  if (std::ranges::all_of(nodes, [&](const auto& entry) { return entry.second == nodes.begin()->second; }))
    return {Verdict::clear, "The host has one NUMA node", {}, SingleNode{}};
  if (const Note why = scene.why_unsampled(); !why.empty()) return {Verdict::unknown, why};
  std::vector<Placement> placements = placements_in(scene, nodes);
  if (placements.empty())
    return {Verdict::unknown, scene.why_unknown("Where busy processes have their memory is", "processes")};
  const size_t looked_at = placements.size();
  // Most of a small process is shared libraries, which lie where they were first read.
  constexpr double kLeastKibibytes = 16 * 1024;
  const bool has_unplaced = std::erase_if(placements, std::mem_fn(&Placement::is_unplaced)) != 0;
  std::erase_if(placements,
                [](const Placement& one) { return one.far < 0.7 || one.kibibytes < kLeastKibibytes; });
  if (placements.empty() && has_unplaced)
    return {Verdict::unknown,
            {"Where large processes have their memory was not read, since that stalls them",
             Remedy::record_numa_maps}};
  if (placements.empty())
    return {Verdict::clear, fmt::format("Of {}, none with 16 MB or more ran away from 70% of its memory",
                                        counted(looked_at, "busy thread"))};
  const Placement& worst = *std::ranges::max_element(placements, {}, &Placement::ticks);
  const int node = std::ranges::max_element(worst.ticks_by_node, {}, [](const auto& entry) {
                     return entry.second;
                   })->first;
  return {Verdict::found,
          fmt::format("{} ran on node {} with {} of its process's {} on other nodes{}",
                      task_text(worst.thread.comm, worst.thread.tid, worst.thread.workload), node,
                      percent_text(worst.far), format_size(static_cast<uint64_t>(worst.kibibytes * 1024)),
                      placements.size() > 1 ? fmt::format(", and {} ran as far from theirs",
                                                          counted(placements.size() - 1, "more thread"))
                                            : ""),
          {"Bind its threads and memory to one node",
           FurtherLook{
               FurtherLook::View::processes, {scene.query.span, scene.query.event}, "has each node's part"}},
          NumaEvidence{worst.thread, node, worst.far, worst.kibibytes * 1024, placements.size()},
          {},
          std::nullopt,
          scene.is_as_usual(worst.far, worst.usual_far)};
}

Finding check_throttling(const Scene& scene) {
  const ComparedCounters& counters = scene.in_selection;
  if (!counters.grid().has(Metric::cgroup_usage, ComparedCounters::kDuring) &&
      !counters.grid().has(Metric::cgroup_throttled, ComparedCounters::kDuring))
    return {Verdict::unknown, scene.why_unknown("Throttling is", "cgroups")};
  std::string cgroup;
  double seconds = 0;
  size_t elsewhere = 0;
  for (const CounterRow& row : counters.grid().rows_of(Metric::cgroup_throttled)) {
    const double own = row.cells[ComparedCounters::kDuring].sum / 1000;
    if (own < std::max(0.01, 0.005 * counters.seconds())) continue;
    if (!concerns_selection(scene, row.series.subject)) {
      ++elsewhere;
    } else if (own > seconds) {
      std::tie(cgroup, seconds) = std::pair(row.series.subject, own);
    }
  }
  if (seconds == 0)
    return {Verdict::clear, elsewhere == 0
                                ? "No cgroup was throttled for 0.5% of the time"
                                : fmt::format("No cgroup that ran here was throttled, but {} elsewhere",
                                              counted(elsewhere, "cgroup"))};
  const auto quota = counters.level({Metric::cgroup_quota, kUnknownCpu, cgroup});
  const auto period = counters.level({Metric::cgroup_period, kUnknownCpu, cgroup});
  const CounterRow* const times = counters.grid().find({Metric::cgroup_throttles, kUnknownCpu, cgroup});
  const auto throttles = times != nullptr
                             ? std::optional(std::round(times->cells[ComparedCounters::kDuring].sum))
                             : std::nullopt;
  const bool has_quota = quota && period > 0.0;
  Query of_cgroup{scene.query.span, scene.query.event};
  of_cgroup.cgroups = {cgroup};
  const Workload workload = workload_of(cgroup, scene.workloads);
  return {Verdict::found,
          fmt::format("{} was throttled for {} within {}{}{}", cgroup_label(cgroup, workload),
                      format_duration(scaled(1s, seconds)), format_duration(scaled(1s, counters.seconds())),
                      throttles ? ", in " + counted(static_cast<uint64_t>(*throttles), "period") : "",
                      has_quota ? fmt::format(", under a quota of {} every {} ({:.2g} CPUs)",
                                              format_duration(scaled(1us, *quota)),
                                              format_duration(scaled(1us, *period)), *quota / *period)
                                : ""),
          {"Raise its quota, or run fewer threads at once",
           FurtherLook{FurtherLook::View::stacks, of_cgroup, "shows what used it up"}},
          ThrottlingEvidence{printable(cgroup), seconds, throttles, quota, period, workload},
          {},
          seconds * std::min(1.0, to_seconds(scene.query.span.length()) / counters.seconds()),
          scene.is_as_usual(1000 * seconds / counters.seconds(),
                            counters.usual({Metric::cgroup_throttled, kUnknownCpu, cgroup}))};
}

Finding check_dying_cgroups(const Scene& scene) {
  const auto dying = scene.in_selection.level({Metric::memcg_dying});
  const auto live = scene.in_selection.level({Metric::memcg_live});
  const bool is_counted = dying && live;
  const std::string counts = is_counted
                                 ? fmt::format("{} dying beside {}", format_count(std::llround(*dying)),
                                               counted(std::llround(*live), "live one"))
                                 : "";
  const bool are_many = is_counted && *dying >= std::max(200.0, *live);
  const Note unsampled = scene.why_unsampled();
  const auto walk = unsampled.empty() ? longest_walk(scene) : std::nullopt;
  Finding finding{Verdict::clear, {}, {}, MemcgEvidence{dying, live, walk}};
  if (!walk) {
    if (!unsampled.empty() && (are_many || !is_counted))
      return {Verdict::unknown, unsampled, {}, finding.evidence};
    if (!is_counted)
      return {Verdict::unknown,
              scene.why_unknown("No core walked memory cgroups, and their number is", "memcg")};
    finding.summary = fmt::format("Of memory cgroups there are {}{}", counts,
                                  unsampled.empty() ? ", and no core walked them" : "");
    if (are_many)
      finding.next.advice = "So many make reading memory.stat slow; find what keeps creating them";
    return finding;
  }
  finding.summary = fmt::format("{} kept {} {} busy walking memory cgroups",
                                task_text(walk->thread.comm, walk->thread.tid, walk->thread.workload),
                                cpu_label(walk->cpu), percent_text(walk->share));
  end_with(
      finding.summary, ", ",
      is_counted ? Note("of which there are " + counts) : scene.why_unknown("and their number is", "memcg"));
  if (is_counted && !are_many) return finding;
  finding.verdict = Verdict::found;
  const SurveyCounts& ticks = scene.cores.at(walk->cpu).sum;
  finding.seconds =
      static_cast<double>(ticks.selected.in(CodePath::walking_memcgs)) * to_seconds(scene.event.period);
  finding.is_background = scene.is_as_usual(
      walk->share,
      part_of(ticks.usual.in(CodePath::walking_memcgs), scene.due_ticks(walk->cpu, &SurveyCounts::usual)));
  finding.next.advice =
      is_counted ? "Find what keeps creating cgroups, such as a unit in a crash loop; page cache keeps "
                   "the dead ones alive"
                 : "Compare the memory line of /proc/cgroups with the folders under /sys/fs/cgroup";
  return finding;
}

}  // namespace corescope
