#pragma once

#include <future>

#include "recorder/host/host_paths.h"
#include "recorder/tracing/interval_builder.h"

namespace corescope {

/// The threads that are in an uninterruptible wait now, and last ran on one of `cpus`. No event tells of a
/// wait that began before the trace, or during a loss.
std::vector<BlockedTask> find_blocked_tasks(const HostPaths& paths, const std::vector<CpuId>& cpus);

/// The same on a thread that nobody waits for, since a process in exec keeps its stat file locked.
std::future<std::vector<BlockedTask>> survey_blocked_tasks(const HostPaths& paths, std::vector<CpuId> cpus);

}  // namespace corescope
