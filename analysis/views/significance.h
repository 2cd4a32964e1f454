// Tells a change from chance.
#pragma once

#include "analysis/views/difference.h"

namespace corescope {

/// Gives each function and thread of the difference between those sides its error, and says if it is
/// significant.
void judge_changes(const ComparedSide& before, const ComparedSide& after, Difference& difference);

}  // namespace corescope
