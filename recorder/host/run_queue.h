#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/model/ids.h"
#include "recorder/host/host_paths.h"

namespace corescope {

struct QueuedTask {
  Pid tid = 0;
  std::string comm;
  std::optional<bool> is_running;  ///< /proc cannot tell it from waiting.
  std::optional<int> priority;     ///< The kernel's: 120 is nice 0, and below 100 is real-time.
  std::optional<uint64_t> switches;
  std::string cgroup;
};

struct RunQueue {
  std::string source;             ///< The file or folder that it was read from.
  std::vector<QueuedTask> tasks;  ///< Those that are runnable, the running one first.
  std::string text;               ///< The kernel's own report of this CPU; empty from /proc.
};

/// One CPU's part of sched/debug, which may be all of `text`. Empty if it has none.
std::optional<RunQueue> parse_sched_debug(std::string_view text, CpuId cpu);

/// Throws if the CPU is absent or offline. It may have the kernel walk every task once for each CPU, so it
/// must never be polled.
RunQueue read_run_queue(const HostPaths& paths, CpuId cpu);

}  // namespace corescope
