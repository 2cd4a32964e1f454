#include "analysis/recording/degradations.h"

namespace corescope {
namespace {

bool is_sampled_as_wanted(const Segment& segment) {
  return !segment.header().events.empty() && !segment.header().facts.contains("reduced");
}

/// `wanted` is the header of a segment that was not reduced, and null if the recording has none.
std::vector<DegradationCause> causes_of_reduction(const SegmentHeader& header, const SegmentHeader* wanted) {
  if (header.events.empty() || !header.facts.contains("reduced")) return {};
  // Whoever chose frame pointers has only the rate left to give up, as has a recorder that keeps its copies.
  if (header.fact("unwind") == "auto" || (wanted != nullptr && wanted->fact("unwind") == "fp"))
    return {DegradationCause::lower_rate};
  const EventInfo& event = header.events.front();
  const bool is_slower = wanted != nullptr && wanted->events.front().name == event.name &&
                         event.period > wanted->events.front().period;
  if (is_slower || header.facts.contains("reduced_rate"))
    return {DegradationCause::frame_pointers, DegradationCause::lower_rate};
  return {DegradationCause::frame_pointers};
}

/// A stretch of one instant gets a length, or no selection would overlap it. One that reaches beyond the
/// recording is cut, or no selection would hold all its samples.
WallInterval selectable_part(WallInterval span, WallInterval whole) {
  const WallTime start = std::max(whole.start, std::min(span.start, whole.end - 1ns));
  return {start, std::max(start + 1ns, std::min(span.end, whole.end))};
}

}  // namespace

std::vector<WallDegradation> degradations_of(std::span<const Segment> segments, WallInterval whole) {
  // The clocks of two segments that follow each other without a break may differ by this much.
  constexpr Nanos kSeam = 1ms;
  std::vector<WallDegradation> list;
  std::map<std::pair<CpuId, DegradationCause>, size_t> latest_implied;
  // A folder may hold runs with different options. Each starts unreduced, so the last such segment counts,
  // and a later one only where the earlier ones have been deleted.
  const auto first_wanted = std::ranges::find_if(segments, is_sampled_as_wanted);
  const SegmentHeader* wanted = first_wanted == segments.end() ? nullptr : &first_wanted->header();
  for (const Segment& segment : segments) {
    if (is_sampled_as_wanted(segment)) wanted = &segment.header();
    for (const DegradationCause cause : causes_of_reduction(segment.header(), wanted)) {
      for (const CpuId cpu : segment.header().cpus) {
        const auto [latest, is_first] = latest_implied.try_emplace({cpu, cause});
        if (!is_first && list[latest->second].span.end + kSeam >= segment.span.start) {
          list[latest->second].span = list[latest->second].span.joined_with(segment.span);
        } else {
          latest->second = list.size();
          list.push_back({cpu, cause, segment.span, 0});
        }
      }
    }
    for (const Degradation& stored : segment.reader.degradations()) {
      list.push_back({stored.cpu, stored.cause, selectable_part(segment.clock.to_wall(stored.span), whole),
                      stored.samples});
    }
  }
  return list;
}

}  // namespace corescope
