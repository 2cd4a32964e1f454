#pragma once

#include <span>

#include "analysis/recording/segment.h"

namespace corescope {

/// What the segments store, and what their fact `reduced` implies. They are in time order, and fill `whole`.
std::vector<WallDegradation> degradations_of(std::span<const Segment> segments, WallInterval whole);

}  // namespace corescope
