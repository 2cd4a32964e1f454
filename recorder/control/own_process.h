#pragma once

#include <span>

#include "formats/model/ids.h"

namespace corescope {

/// Readies this process to record: raises its limits, keeps stack copies out of core dumps, and confines
/// it to `run_on` unless that is empty. Call before any thread is started.
void prepare_own_process(std::span<const CpuId> run_on);

/// Lets the calling thread run ahead of the load that it records, where we have the right.
void favour_this_thread();

}  // namespace corescope
