#pragma once

#include <functional>
#include <span>

#include "formats/model/ids.h"
#include "formats/model/time.h"

namespace corescope {

/// Readies this process to record: raises its limits, keeps stack copies out of core dumps, and confines
/// it to `run_on` unless that is empty. Call before any thread is started.
void prepare_own_process(std::span<const CpuId> run_on);

/// Keeps what the allocator holds close to what is in use, which is what the budget counts.
void return_freed_memory_promptly();

/// Confines the calling thread, and those that it starts. False if it may run on none of them.
bool run_only_on(std::span<const CpuId> cpus);

/// For work that may never end. False if there is no thread to be had.
bool start_detached_thread(std::function<void()> work);

Nanos thread_cpu_time();

/// Lets the calling thread run ahead of the load that it records, where we have the right.
void favour_this_thread();

}  // namespace corescope
