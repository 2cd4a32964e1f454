#pragma once

#include <memory>
#include <set>

#include "recorder/host/host_paths.h"
#include "recorder/tracing/interval_builder.h"

namespace corescope {

/// Finds the threads that are in an uninterruptible wait, and last ran on one of some CPUs. No event tells of
/// a wait that began before the trace, or during a loss.
///
/// It reads on a thread that nobody waits for, since a process in exec keeps its stat file locked.
class BlockedSurvey {
 public:
  /// It leaves out the threads in `hanging`.
  BlockedSurvey(HostPaths paths, std::vector<CpuId> cpus, std::set<Pid> hanging);

  struct Progress {
    std::vector<BlockedTask> found;
    Pid reading = 0;  ///< The thread whose stat file it is in; 0 if none.
    bool is_over = false;
  };
  Progress progress() const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace corescope
