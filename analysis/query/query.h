#pragma once

#include <algorithm>
#include <bitset>
#include <string>
#include <vector>

#include "formats/model/samples.h"
#include "formats/model/workload.h"

namespace corescope {

using KindSet = std::bitset<kSampleKinds>;

constexpr KindSet only(SampleKind kind) { return {1ULL << index_of(kind)}; }
inline constexpr KindSet kBusyKinds = [] {
  uint64_t bits = 0;
  for (const SampleKindRow& row : kSampleKindTable) bits |= row.is_busy ? 1ULL << index_of(row.value) : 0;
  return KindSet(bits);
}();

enum class ThreadState : uint8_t { running, waiting, all };
inline constexpr std::array<std::string_view, 3> kThreadStateNames = {"running", "waiting", "all"};

/// What a thread waited for.
enum class WaitReason : uint8_t {
  lock,
  disk,
  network,
  pipe,
  sleep,
  child,
  page_fault,
  throttled,
  runnable,
  stopped,
  unknown
};
inline constexpr std::array<std::string_view, 11> kWaitReasonNames = {
    "lock",       "disk",      "network",  "pipe",    "sleep",  "child",
    "page fault", "throttled", "runnable", "stopped", "unknown"};

/// What becomes of the waits of threads that have nothing to do.
enum class IdleWaits : uint8_t { aside, shown, automatic };
inline constexpr std::array<std::string_view, 2> kIdleWaitsNames = {"aside", "shown"};

/// Which samples and waits a question is about. An empty list or text does not restrict.
struct Query {
  WallInterval span;
  std::string event;        ///< Always one: the weights of different events must not be summed.
  std::vector<CpuId> cpus;  ///< Ascending.
  KindSet kinds = kBusyKinds;
  std::vector<Pid> pids;
  std::vector<Pid> tids;
  std::vector<std::string> comms;  ///< Of the thread or of its process.
  std::vector<std::string>
      cgroups;  ///< A path with all below it, one part of a path, or a container's or pod's id or name.
  /// Names, in which `*` stands for any text. A pod may be "NAMESPACE/NAME", and it or a container an id.
  std::vector<std::string> pods, namespaces, containers, units;
  /// Left out, whatever the above choose. A name is that of the thread or of its process.
  std::vector<Pid> hidden_pids;
  std::vector<std::string> hidden_comms;
  std::string match;   ///< A valid RE2 that some function of the stack must match.
  std::string hide;    ///< One that none may match.
  std::string search;  ///< A second `match`, for looking within a selection that has one already.
  /// Stacks keep the frames of the interpreters that run their Python, Java or JavaScript.
  bool shows_interpreter = false;
  /// Only profiles, heatmaps and exports go by these. A wait is on the CPU that its thread left.
  ThreadState state = ThreadState::running;
  std::vector<WaitReason> reasons;
  IdleWaits idle_waits = IdleWaits::automatic;
  bool shows_wakers = false;  ///< The stack of a wait goes on with that of its waker.

  bool wants_samples() const { return state != ThreadState::waiting; }
  bool wants_waits() const { return state != ThreadState::running; }
  bool has_cpu(CpuId cpu) const { return cpus.empty() || std::ranges::binary_search(cpus, cpu); }
  bool chooses_cgroups() const {
    return !cgroups.empty() || !pods.empty() || !namespaces.empty() || !containers.empty() || !units.empty();
  }
  /// The question is about certain threads. One that only hides some is still about the whole host.
  bool chooses_threads() const {
    return !pids.empty() || !tids.empty() || !comms.empty() || chooses_cgroups();
  }
  bool filters_threads() const { return chooses_threads() || !hidden_pids.empty() || !hidden_comms.empty(); }
  bool filters_stacks() const { return !match.empty() || !hide.empty() || !search.empty(); }
  bool filters_samples() const { return kinds != kBusyKinds || filters_threads() || filters_stacks(); }
  bool operator==(const Query&) const = default;
};

/// A way in which a query restricts, beside time.
enum class Filter : uint8_t {
  cpu,
  pid,
  tid,
  comm,
  cgroup,
  kind,
  event,
  match,
  hide,
  hide_pid,
  hide_comm,
  pod,
  name_space,
  container,
  unit
};
inline constexpr std::array<std::string_view, 15> kFilterNames = {
    "cpu",  "pid",      "tid",       "comm", "cgroup",    "kind",      "event", "match",
    "hide", "hide-pid", "hide-comm", "pod",  "namespace", "container", "unit"};
using FilterSet = std::bitset<kFilterNames.size()>;

constexpr FilterSet filter_set(std::initializer_list<Filter> filters) {
  uint64_t bits = 0;
  for (const Filter filter : filters) bits |= uint64_t{1} << index_of(filter);
  return {bits};
}

/// One of the names of a `Workload`, and the list of a query that chooses by it.
struct WorkloadFilter {
  Filter filter;
  std::string Workload::* name;
  std::vector<std::string> Query::* wanted;

  std::string_view key() const { return kFilterNames[index_of(filter)]; }
};
inline constexpr auto kWorkloadFilters = std::to_array<WorkloadFilter>({
    {Filter::pod, &Workload::pod, &Query::pods},
    {Filter::name_space, &Workload::name_space, &Query::namespaces},
    {Filter::container, &Workload::container, &Query::containers},
    {Filter::unit, &Workload::unit, &Query::units},
});

/// All that choose whole cgroups.
inline constexpr FilterSet kCgroupFilters =
    filter_set({Filter::cgroup, Filter::pod, Filter::name_space, Filter::container, Filter::unit});

/// The query with only these of its restrictions.
Query restricted_by(Query query, FilterSet filters);

/// The query without its choice of processes, threads and cgroups.
Query of_all_threads(const Query& query);

/// The same, but what it hides stays hidden.
Query without_choice_of_threads(const Query& query);

/// With idle samples and idle waits.
Query with_idle(Query query);

/// The same selection, for a question about what ran.
Query while_running(Query query);

/// "waiting", "running or waiting for lock", or empty for what ran.
std::string describe_state(const Query& query);

/// "busy", or the kinds with "+" between them.
std::string describe_kinds(KindSet kinds);

/// "CPU 3", "CPUs 3,8-11" or "all CPUs".
std::string describe_cpus(const std::vector<CpuId>& cpus);

/// "comm nginx, match ssl": the restrictions on threads and stacks. Printable; empty if there are none.
std::string describe_filters(const Query& query);

}  // namespace corescope
