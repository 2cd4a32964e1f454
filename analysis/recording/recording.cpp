#include "analysis/recording/recording.h"

#include <algorithm>
#include <set>

#include "analysis/recording/degradations.h"

namespace corescope {

void check_one_timeline(const SegmentHeader& one, const SegmentHeader& other) {
  if (one.has_times() != other.has_times())
    throw Error("files with times and files without cannot share a timeline; keep them apart");
  if (one.has_wall_clock != other.has_wall_clock)
    throw Refusal(Remedy::give_start_time,
                  "files with a wall clock and files without cannot share a timeline");
}

Recording::Recording(RecordingOrigin origin, std::vector<Segment> segments, std::vector<Note> notes)
    : origin_(std::move(origin)),
      segments_(std::move(segments)),
      notes_(std::move(notes)),
      span_(segments_.front().span) {
  const auto richness = [](const SegmentHeader& header) {
    return std::pair(!header.events.empty(), !header.cpus.empty());
  };
  std::set<CpuId> cpus;
  std::set<std::string_view> event_names;
  for (size_t position = 0; position < segments_.size(); ++position) {
    const Segment& segment = segments_[position];
    check_one_timeline(segment.header(), segments_.front().header());
    if (richness(segment.header()) >= richness(latest_header())) latest_ = position;
    span_ = span_.joined_with(segment.span);
    cpus.insert(segment.header().cpus.begin(), segment.header().cpus.end());
    for (const EventInfo& event : segment.header().events) {
      if (event_names.insert(event.name).second) events_.push_back(event);
    }
    add_gaps_of(segment);
  }
  cpus_.assign(cpus.begin(), cpus.end());
  degradations_ = degradations_of(segments_, span_);
}

void Recording::add_gaps_of(const Segment& segment) {
  GapList list{segment.span};
  for (const Gap& gap : segment.reader.gaps())
    list.gaps.push_back({gap.cpu, gap.reason, segment.clock.to_wall(gap.span), gap.samples});
  for (const Damage& damage : segment.damage)
    std::ranges::move(gaps_of_damage(segment, damage), std::back_inserter(list.gaps));
  for (const WallGap& gap : list.gaps) list.reach = list.reach.joined_with(gap.span);
  if (!list.gaps.empty()) gaps_.push_back(std::move(list));
}

EventInfo Recording::event_named(const std::string& name) const {
  const auto found = std::ranges::find(events_, name, &EventInfo::name);
  return found == events_.end() ? EventInfo{} : *found;
}

bool Recording::has_counters_alone(WallInterval span) const {
  return std::ranges::any_of(segments_, [span](const Segment& segment) {
    return segment.span.overlaps(span) && segment.header().events.empty() && !segment.header().cpus.empty();
  });
}

std::vector<WallGap> Recording::known_gaps(WallInterval span) const {
  std::vector<WallGap> found;
  for (const GapList& list : gaps_) {
    if (!list.reach.overlaps(span)) continue;
    std::ranges::copy_if(list.gaps, std::back_inserter(found),
                         [&](const WallGap& gap) { return gap.span.overlaps(span); });
  }
  return found;
}

std::vector<WallDegradation> Recording::degradations(WallInterval span) const {
  std::vector<WallDegradation> found;
  std::ranges::copy_if(degradations_, std::back_inserter(found),
                       [&](const WallDegradation& entry) { return entry.span.overlaps(span); });
  return found;
}

}  // namespace corescope
