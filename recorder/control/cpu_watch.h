#pragma once

#include "recorder/events/event_rings.h"
#include "recorder/pipeline/drainer.h"

namespace corescope {

/// Keeps some rings, and the drainer that reads them, in step with the machine's CPUs.
class CpuWatch {
 public:
  struct Change {
    CpuId cpu{};
    bool is_back = false;  ///< Otherwise it has gone.
    bool is_new = false;   ///< It had no ring before.
    /// For one that has gone, its last record. For one that is back, when it may first have run unseen.
    MonoTime since;
  };

  /// Gives the drainer its rings. A CPU that has sent nothing for a while is asked whether its events live,
  /// if `may_interrupt` allows.
  CpuWatch(EventRings& rings, Drainer& drainer, std::function<bool(CpuId)> may_interrupt, WarningSink warn);

  /// Call a few times a second, just after draining.
  std::vector<Change> check(MonoTime now);

 private:
  EventRings& rings_;
  Drainer& drainer_;
  std::function<bool(CpuId)> may_interrupt_;
  WarningSink warn_;
  MonoTime checked_at_ = sample_clock_now();
  /// For each, the last time at which it was seen not to run.
  std::map<CpuId, MonoTime> gone_;
  std::string last_failure_;
};

}  // namespace corescope
