// The work that each segment gets once it will grow no more.
#pragma once

#include "cli/follower/follower_options.h"

namespace corescope {

/// A follower ends with its recorder, and so misses its last segments. The next one begins with so many of
/// the earlier run's.
inline constexpr uint64_t kSegmentsCaughtUp = 3;

/// Follows those from `first` to `last` that are still there. Trouble is warned of, and not thrown.
void follow_sealed_segments(const FollowerOptions& options, uint64_t first, uint64_t last);

}  // namespace corescope
