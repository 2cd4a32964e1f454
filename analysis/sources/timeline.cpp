#include "analysis/sources/timeline.h"

namespace corescope {
namespace {

bool continues(const SegmentClock& earlier, const SegmentClock& later) {
  return !earlier.boot_id.empty() && earlier.boot_id == later.boot_id && earlier.span.end <= later.span.start;
}

WallInterval on_wall(const SegmentClock& segment) { return segment.clock.to_wall(segment.span); }

}  // namespace

void reconcile_clocks(std::span<SegmentClock> segments) {
  // A step backwards within a boot.
  for (size_t later = segments.size(); later-- > 1;) {
    SegmentClock& earlier = segments[later - 1];
    if (continues(earlier, segments[later]) && on_wall(earlier).end > on_wall(segments[later]).start) {
      earlier.clock = segments[later].clock;
    }
  }
  // A boot that began with its clock in the past, and was stepped forwards.
  for (size_t first = 1; first < segments.size(); ++first) {
    const WallTime reached = on_wall(segments[first - 1]).end;
    if (on_wall(segments[first]).start >= reached) continue;
    for (size_t fixed = first + 1; fixed < segments.size() && continues(segments[fixed - 1], segments[fixed]);
         ++fixed) {
      if (segments[fixed].clock.to_wall(segments[first].span.start) < reached) continue;
      for (size_t early = first; early < fixed; ++early) segments[early].clock = segments[fixed].clock;
      break;
    }
  }
}

}  // namespace corescope
