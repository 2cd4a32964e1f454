#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "recorder/bpf/wait_program.h"
#include "recorder/control/cpu_watch.h"
#include "recorder/control/overhead_governor.h"
#include "recorder/events/sampler.h"
#include "recorder/pipeline/naming_thread.h"
#include "recorder/record.h"

namespace corescope {

/// The work of the draining thread: empties the rings, and keeps the events in step with the machine's
/// CPUs and with the stop conditions. Whoever owns the event loop says when.
class LiveCapture {
 public:
  using RingListener = std::function<void(CpuId)>;

  /// Starts sampling. `facts` go into every segment. `on_new_ring` is called for each ring that is opened
  /// later. `waits` is null if none are recorded.
  LiveCapture(Sampler& sampler, WaitProgram* waits, BatchQueue& queue, const NamingThread& naming,
              const RecordOptions& options, const ShedLimits& limits,
              std::map<std::string, std::string> facts, WarningSink warn, RingListener on_new_ring);

  void drain();
  /// The timer keeps up with the expected rate. This is for bursts: call it for each quarter of a ring that
  /// fills.
  void drain_if_crowded(CpuId cpu);

  /// How soon `drain` should be called again.
  Nanos drain_interval() const;

  /// Call about twice a second, just after `drain`.
  void supervise();

  /// Stops sampling and hands over the rest.
  void stop();

  MonoTime start_time() const { return start_; }

 private:
  void describe_setup();
  void watch_cpus(MonoTime now);
  void watch_overhead(MonoTime now);
  Nanos count_cost_of_samples();
  void watch_stop_conditions(MonoTime now);
  void note_open_gaps(MonoTime now);

  Sampler& sampler_;
  WaitProgram* waits_;
  const NamingThread& naming_;
  const RecordOptions& options_;
  std::map<std::string, std::string> facts_;
  WarningSink warn_;
  RingListener on_new_ring_;
  HostPaths paths_;
  MonoTime start_;
  Drainer drainer_;
  CpuWatch cpus_;
  std::shared_ptr<const SegmentHeader> setup_;
  std::optional<OverheadGovernor> governor_;
  uint64_t all_samples_ = 0;
  /// Of threads that have a sampling clock of their own, which ends with them.
  uint64_t births_ = 0;
  /// Since the cost was last counted.
  uint64_t samples_ = 0;
  uint64_t other_records_ = 0;
  Nanos pipeline_time_{};
  Nanos cost_of_samples_{};
  /// Each is the start of the part of the gap that has not been noted yet.
  std::optional<MonoTime> paused_since_;
  std::map<CpuId, MonoTime> dead_since_;
  std::string last_plan_failure_;
};

}  // namespace corescope
