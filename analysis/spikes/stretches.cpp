#include "analysis/spikes/stretches.h"

#include <algorithm>
#include <cmath>

namespace corescope {
namespace {

/// A long segment is cut into pieces of this length, of which the last may be a minute longer.
constexpr Nanos kPiece = 5min;
/// Short segments are joined up to this length.
constexpr Nanos kLongestStretch = 7min;

bool continues(const SampledStretch& earlier, const SampledStretch& later) {
  return std::abs(ratio(earlier.period, later.period) - 1) < 0.02 &&
         earlier.samples_idle == later.samples_idle && later.span.start < earlier.span.end + 1min &&
         later.span.end - earlier.span.start < kLongestStretch;
}

/// Joining goes from the first segment on, so deleting that would regroup all, and no kept search would fit
/// any more. In a long recording it therefore starts anew each hour, unless that would leave too little of a
/// baseline.
bool starts_anew(const SampledStretch& earlier, const SampledStretch& later) {
  return floor_to(earlier.span.start, 1h) != floor_to(later.span.start, 1h) && earlier.span.length() >= 2min;
}

}  // namespace

std::vector<SampledStretch> sampled_stretches(const Recording& recording, const Query& query) {
  const bool is_long = recording.whole_span().length() > 2h;
  std::vector<SampledStretch> stretches;
  const auto add = [&](const SampledStretch& piece) {
    if (stretches.empty() || !continues(stretches.back(), piece) ||
        (is_long && starts_anew(stretches.back(), piece))) {
      stretches.push_back(piece);
    } else {
      stretches.back().span.end = piece.span.end;
      stretches.back().is_whole = stretches.back().is_whole && piece.is_whole;
    }
  };
  for (const Segment& segment : recording.segments()) {
    const auto event = std::ranges::find(segment.header().events, query.event, &EventInfo::name);
    if (event == segment.header().events.end() || event->period == 0ns) continue;
    for (WallInterval rest : segment.sampled_in(query.span)) {
      if (!stretches.empty()) rest.start = std::max(rest.start, stretches.back().span.end);
      while (!rest.empty()) {
        const WallInterval span{rest.start, rest.length() > kPiece + 1min ? rest.start + kPiece : rest.end};
        rest.start = span.end;
        add({span, event->period, event->samples_idle,
             query.span.start <= segment.span.start && query.span.end >= segment.span.end});
      }
    }
  }
  return stretches;
}

}  // namespace corescope
