#pragma once

#include "analysis/views/difference.h"
#include "cli/output/results.h"

namespace corescope {

// Each has the `count` functions that changed most, the threads, and the stack that grew most.
std::string difference_text(const Difference& difference, size_t count);
Json difference_json(const Difference& difference, size_t count);

/// "stack BEFORE AFTER", as flamegraph.pl takes a difference. Values are in thousandths of the unit.
std::string difference_folded(const FlameDifference& flame);

}  // namespace corescope
