#pragma once

#include <thread>

#include "formats/error.h"
#include "recorder/pipeline/side_inbox.h"
#include "recorder/tracing/trace_rings.h"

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

/// Turns tracepoints into intervals, on a thread of its own.
class TraceThread {
 public:
  /// What cannot be traced is warned of, and noted in `facts` with the rest.
  TraceThread(const TraceOptions& options, SideInbox& inbox, std::map<std::string, std::string>& facts,
              const WarningSink& warn);
  ~TraceThread() { finish(); }

  TraceCost finish();

 private:
  void run(IntervalBuilder builder);

  SideInbox& inbox_;
  TraceRings rings_;
  TraceCost cost_;
  File stop_;
  std::thread thread_;
};

}  // namespace corescope
