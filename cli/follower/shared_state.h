#pragma once

#include <array>
#include <atomic>
#include <csignal>

#include "formats/model/ids.h"

namespace corescope {

inline constexpr size_t kMostRunningHooks = 8;

/// It lies in memory that the recorder and all processes of its follower share.
struct FollowerState {
  Pid recorder = 0;
  std::atomic<uint64_t> deaths = 0;  ///< Of workers.
  std::atomic<int64_t> sealed_cpu_nanos = 0;
  /// The process groups of the hooks that run, or 0. Whoever outlives the live worker ends them.
  std::array<std::atomic<Pid>, kMostRunningHooks> hooks{};

  /// Returns how many there were.
  size_t kill_hooks() {
    size_t killed = 0;
    for (std::atomic<Pid>& slot : hooks) {
      if (const Pid group = slot.exchange(0); group > 0 && ::kill(-group, SIGKILL) == 0) ++killed;
    }
    return killed;
  }
};

}  // namespace corescope
