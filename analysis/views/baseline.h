#pragma once

#include "analysis/query/query.h"
#include "analysis/recording/recording.h"

namespace corescope {

/// A core's usual behaviour is what it did within this time before and after a selection.
inline constexpr Nanos kUsualReach = 60s;

/// With `span` itself, which the caller leaves out.
inline WallInterval around(const Recording& recording, WallInterval span) {
  return recording.span().clipped_to({span.start - kUsualReach, span.end + kUsualReach});
}

}  // namespace corescope
