#include "analysis/views/caveats.h"

#include <algorithm>

namespace corescope {
namespace {

/// The parts of a selection that some stretches cover.
class CoveredTime {
 public:
  CoveredTime(WallInterval span, WallInterval except)
      : selected_(except.empty() ? std::vector{span}
                                 : std::vector{span.clipped_to({span.start, except.start}),
                                               span.clipped_to({except.end, span.end})}) {}

  /// Returns how much of `stretch` is selected.
  Nanos add(WallInterval stretch) {
    Nanos inside{};
    for (const WallInterval selected : selected_) {
      if (stretch.overlaps(selected)) inside += parts_.emplace_back(stretch.clipped_to(selected)).length();
    }
    return inside;
  }

  /// From the first part to the last, and the length of their union.
  std::pair<WallInterval, Nanos> measure() {
    if (parts_.empty()) return {};
    std::ranges::sort(parts_, {}, &WallInterval::start);
    WallTime reached = parts_.front().start;
    Nanos length{};
    for (const WallInterval part : parts_) {
      length += std::max(0ns, part.end - std::max(part.start, reached));
      reached = std::max(reached, part.end);
    }
    return {{parts_.front().start, reached}, length};
  }

 private:
  std::vector<WallInterval> selected_;
  std::vector<WallInterval> parts_;
};

DegradedTime degraded_by(DegradationCause cause, std::span<const WallDegradation> stretches,
                         const Query& query, WallInterval except) {
  DegradedTime time{cause};
  CoveredTime covered(query.span, except);
  for (const WallDegradation& stretch : stretches) {
    if (stretch.cause != cause || !query.has_cpu(stretch.cpu)) continue;
    const Nanos inside = covered.add(stretch.span);
    if (inside == 0ns) continue;
    if (inside == stretch.span.length()) time.least_samples += stretch.samples;
    if (stretch.samples == 0) time.most_samples.reset();
    if (time.most_samples) *time.most_samples += stretch.samples;
  }
  std::tie(time.span, time.length) = covered.measure();
  return time;
}

}  // namespace

Caveats caveats_in(const Inquiry& inquiry, const Query& query, WallInterval except) {
  Caveats caveats;
  CoveredTime paused(query.span, except);
  for (const WallGap& gap : inquiry.gaps(query.span)) {
    if (!query.has_cpu(gap.cpu)) continue;
    if (gap.reason == GapReason::paused) paused.add(gap.span);
    const WallInterval inside = gap.span.clipped_to(query.span);
    if (is_loss(gap.reason) && inside.clipped_to(except) != inside) caveats.losses.push_back(gap);
  }
  caveats.paused = paused.measure().second;
  const std::vector<WallDegradation> stretches = inquiry.recording.degradations(query.span);
  for (size_t cause = 0; cause < kDegradationCauseNames.size(); ++cause) {
    const DegradedTime time = degraded_by(id_at<DegradationCause>(cause), stretches, query, except);
    if (time.length != 0ns) caveats.degraded.push_back(time);
  }
  return caveats;
}

}  // namespace corescope
