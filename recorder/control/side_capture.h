#pragma once

#include "recorder/counters/counter_thread.h"
#include "recorder/marks/mark_thread.h"
#include "recorder/record.h"

namespace corescope {

/// Starts and stops all that is recorded beside samples.
class SideCapture {
 public:
  /// Adds to `facts` what is traced, and what cannot be had.
  SideCapture(const RecordOptions& options, const MemoryBudget& budget, std::shared_ptr<SideInbox> inbox,
              std::map<std::string, std::string>& facts, const WarningSink& warn);

  void supervise();

  /// Afterwards the inbox has everything.
  std::optional<TraceCost> finish();

 private:
  std::shared_ptr<SideInbox> inbox_;
  std::optional<MarkThread> marks_;
  std::optional<CounterThread> counters_;
  std::optional<TraceThread> tracing_;
};

}  // namespace corescope
