// Tells a change from chance.
#pragma once

#include "analysis/views/time_parts.h"

namespace corescope {

/// Gives each function and thread of the difference between those sides its error, and says if it is
/// significant.
void judge_changes(const ComparedSide& before, const ComparedSide& after, Difference& difference);
/// The same for sides that are cut into parts already, in time or otherwise.
void judge_changes(std::array<TimeParts, 2> parts, ThreadState state, Difference& difference);

}  // namespace corescope
