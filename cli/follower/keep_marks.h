// The files that ask retention to keep a segment. Each holds the Unix second up to which it asks that, so
// that a mark reaches segments which are not written yet, also after a restart.
#pragma once

#include "analysis/recording/recording.h"

namespace corescope {

/// So much is kept before and after a notable spike, which is enough to tell it from the usual again.
inline constexpr Nanos kKeptAroundSpike = 2min;

// Each throws if a mark cannot be written.

/// Marks the recording's segments that are near `spike`.
void keep_around(const Recording& recording, WallInterval spike);
/// Marks those that the marks of earlier ones reach.
void carry_marks_on(const Recording& recording);

}  // namespace corescope
