#pragma once

#include <span>

#include "recorder/errands/errand_threads.h"
#include "symbolizer/symbolizer.h"

namespace corescope {

/// Tells the symbolizer of processes that began before the recording. Call once mappings are being reported,
/// so that none falls between the snapshot and the reports. One whose /proc does not answer is left for when
/// it is sampled. Returns the number of those whose maps we may not read.
size_t add_running_processes(std::span<const Pid> pids, ErrandThreads& errands, Symbolizer& symbolizer);

/// Reads the runtimes of those processes, for as long as a user can be kept waiting.
void meet_runtimes(ErrandThreads& errands, Symbolizer& symbolizer);

/// What would keep the runtimes of the running processes from being read by a recorder that has no BPF. It
/// samples nothing.
std::vector<StackProblem> survey_runtimes();

}  // namespace corescope
