#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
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

/// A wakeup, or with `only_if_waiting` a migration.
struct TaskQueued {
  TracedTask task;
  CpuId target{};
  bool only_if_waiting = false;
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

struct TraceEvent {
  MonoTime time;
  CpuId cpu{};
  std::variant<TaskSwitch, TaskQueued, TraceEdge, TraceLoss> body;
};

/// Pairs events, in time order across all CPUs, into intervals. What has no known start is left out.
class IntervalBuilder {
 public:
  /// `cpus` are those whose switches are traced, from `start` on.
  IntervalBuilder(const std::vector<CpuId>& cpus, MonoTime start);

  void add(const TraceEvent& event);

  /// All that has ended, and the pieces up to `now` of the runs and waits that have not.
  std::vector<TraceInterval> take(MonoTime now);

 private:
  void on(const TraceEvent& event, const TaskSwitch& change);
  void on(const TraceEvent& event, const TaskQueued& queued);
  void on(const TraceEvent& event, const TraceEdge& edge);
  void on(const TraceEvent& event, const TraceLoss& loss);
  void close(TraceInterval open, MonoTime end);

  /// The number of a run is -1 until the CPU's first switch shows whose it is.
  std::map<CpuId, TraceInterval> running_;
  absl::flat_hash_map<Pid, TraceInterval> off_cpu_;
  absl::flat_hash_map<std::pair<TraceKind, std::pair<uint64_t, uint64_t>>, TraceInterval> begun_;
  std::vector<TraceInterval> done_;
};

}  // namespace corescope
