// Follows a wait to its root: A waited for B, which was itself waiting for the disk.
#pragma once

#include "analysis/waits/wait_window.h"
#include "formats/model/flame_tree.h"

namespace corescope {

/// A thread at one stack. All text is printable.
struct ThreadAt {
  Pid pid = -1;  ///< 0 for an interrupt or a timer.
  Pid tid = -1;
  std::string comm;
  std::string process;
  std::string cgroup;
  std::vector<FlameName> stack;  ///< From the root.
  Workload workload;
};

/// What a waker did for most of the wait that it ended.
struct ChainLink {
  ThreadAt thread;                   ///< With no stack if nothing is known of that time.
  std::optional<WaitReason> reason;  ///< Empty if it was running, or nothing is known.
  Nanos time{};                      ///< How much of the wait it spent so.
  /// The threads before it in the chain that only queued at the same place, and are left out.
  size_t passed = 0;
  std::optional<ThreadAt> waker;  ///< Of its own wait.
};

ThreadAt thread_at(const WaitOrigin& origin, ThreadStack task);
/// "timer" or "interrupt" for pid 0.
std::string waker_label(const WaitOrigin& origin, ThreadStack waker);

/// A chain for each of `waits`, from its waker to the root. It is empty if no thread woke it. `query` gives
/// the event whose samples tell what a waker ran.
std::vector<std::vector<ChainLink>> follow_chains(const Inquiry& inquiry, const Query& query,
                                                  const WaitWindow& window,
                                                  std::span<const SeenWait* const> waits);

}  // namespace corescope
