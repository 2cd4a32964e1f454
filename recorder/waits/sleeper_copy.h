#pragma once

#include <span>

#include "recorder/bpf/captured_wait.h"
#include "symbolizer/machine.h"

namespace corescope {

struct SleeperCopies {
  std::vector<CapturedWait> threads;
  std::vector<CapturedCodeRecord> code;
};

/// Reads the stacks of some waiting threads of one process, which can hang. A thread that has run since its
/// record was made comes without them.
SleeperCopies copy_sleepers(Machine& machine, std::span<const open_wait_record> threads,
                            const capture_settings& settings);

}  // namespace corescope
