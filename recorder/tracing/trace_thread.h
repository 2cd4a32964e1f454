#pragma once

#include <thread>

#include "recorder/control/cpu_watch.h"
#include "recorder/control/memory_budget.h"
#include "recorder/pipeline/side_inbox.h"
#include "recorder/tracing/blocked_survey.h"
#include "recorder/tracing/trace_decoder.h"

namespace corescope {

struct TraceOptions {
  std::vector<CpuId> scheduler;  ///< Ascending.
  std::vector<CpuId> interrupts;
  bool disks = false;

  bool any() const { return !scheduler.empty() || !interrupts.empty() || disks; }
};

struct TraceCost {
  uint64_t events = 0;
  uint64_t losses = 0;
  Nanos cpu_time{};  ///< Of our thread. What the tracepoints cost the traced tasks is not in it.
};

/// Turns tracepoints into intervals, on a thread of its own. They have their own rings, so that a storm of
/// them costs no samples.
class TraceThread {
 public:
  /// What cannot be traced is warned of, and noted in `facts` with the rest.
  TraceThread(const TraceOptions& options, const MemoryBudget& budget, SideInbox& inbox,
              std::map<std::string, std::string>& facts, const WarningSink& warn);
  ~TraceThread() { finish(); }

  TraceCost finish();

 private:
  void open(const TraceOptions& options, std::map<std::string, std::string>& facts, const WarningSink& warn);
  void run();
  void read_rings(IntervalBuilder& builder, MonoTime now);
  void follow_cpus(IntervalBuilder& builder, MonoTime now);
  void follow_survey(IntervalBuilder& builder, MonoTime now);

  SideInbox& inbox_;
  TraceDecoder decoder_{{}};
  EventRings rings_;
  BatchQueue queue_;
  Drainer drainer_;
  std::optional<CpuWatch> cpus_;
  std::vector<CpuId> scheduled_;  ///< Those whose switches are traced.
  MonoTime start_;
  bool sees_wakeups_ = false;
  bool wants_survey_ = true;
  MonoTime surveyed_at_;
  std::optional<BlockedSurvey> survey_;
  Pid survey_reads_ = 0;
  std::set<Pid> hanging_;
  TraceCost cost_;
  File stop_;
  std::thread thread_;
};

}  // namespace corescope
