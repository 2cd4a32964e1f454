#pragma once

#include "analysis/explain/cause.h"

namespace corescope {

/// The JSON that a hook reads: the incident's spike, and all that `explain` says of its time. `suppressed`
/// counts the incidents since the last call that got none.
std::string hook_input(const Recording& history, const Cause& incident, uint64_t suppressed);

}  // namespace corescope
