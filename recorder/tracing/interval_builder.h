#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <map>
#include <optional>
#include <variant>

#include "formats/model/readings.h"

namespace corescope {

struct TracedTask {
  Pid tid = 0;
  std::string comm;
};

struct TaskSwitch {
  TracedTask previous;
  TraceKind leaves_to = TraceKind::sleep;  ///< Or `wait` or `blocked`.
  bool has_exited = false;
  TracedTask next;
};

/// A wakeup or a migration.
struct TaskQueued {
  TracedTask task;
  CpuId target{};
  bool is_migration = false;
};

/// One end of an interrupt or a disk request. Ends belong together if kind and key are equal.
struct TraceEdge {
  TraceKind kind = TraceKind::hardirq;
  bool begins = false;
  std::pair<uint64_t, uint64_t> key;
  int32_t number = 0;
  std::string name;
};

struct TraceLoss {
  MonoTime since;
};

/// The CPU has gone offline, and has no events until its next loss.
struct CpuGone {};

struct BlockedTask {
  TracedTask task;
  CpuId cpu{};
};

struct TraceEvent {
  MonoTime time;
  CpuId cpu{};
  std::variant<TaskSwitch, TaskQueued, TraceEdge, TraceLoss, CpuGone> body;
};

/// Pairs events, in time order across all CPUs, into intervals. What has no known start is left out.
class IntervalBuilder {
 public:
  /// `cpus` are those whose switches are traced, from `start` on.
  IntervalBuilder(const std::vector<CpuId>& cpus, MonoTime start);

  void add(const TraceEvent& event);

  /// The survey's tasks have been blocked since it began, unless an event has told of them meanwhile.
  void begin_survey(MonoTime now);
  void end_survey(const std::vector<BlockedTask>& blocked);

  /// All that has ended, and pieces up to `now` of what threads are still doing. A sleep or block gets a
  /// piece only every few seconds, and at the last call.
  std::vector<TraceInterval> take(MonoTime now, bool is_last = false);

 private:
  void on(const TraceEvent& event, const TaskSwitch& change);
  void on(const TraceEvent& event, const TaskQueued& queued);
  void on(const TraceEvent& event, const TraceEdge& edge);
  void on(const TraceEvent& event, const TraceLoss& loss);
  void on(const TraceEvent& event, const CpuGone& gone);
  void close(TraceInterval open, MonoTime end);

  /// The number of a run is -1 until the CPU's first switch shows whose it is.
  std::map<CpuId, TraceInterval> running_;
  absl::flat_hash_map<Pid, TraceInterval> off_cpu_;
  absl::flat_hash_map<std::pair<TraceKind, std::pair<uint64_t, uint64_t>>, TraceInterval> begun_;
  std::vector<TraceInterval> done_;
  std::optional<MonoTime> survey_start_;
  absl::flat_hash_set<Pid> seen_in_survey_;
};

}  // namespace corescope
