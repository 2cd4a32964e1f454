#pragma once

#include "analysis/recording/segment.h"

namespace corescope {

/// A search calls this before it reads all of a segment, and shows each track of its event to the visitor
/// that it gets, unless that is empty. Whoever needs the same samples is spared decoding them again. It is
/// called from several threads, but at most once for a segment.
using TrackTap = std::function<TrackVisitor(const Segment&)>;

}  // namespace corescope
