#include "analysis/views/significance.h"
#include "fleet/questions/profile_sources.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

/// Reading this much takes about a second, and it is exact.
constexpr uint64_t kQuickBytes = uint64_t{64} << 20;
constexpr uint64_t kMostReadBytes = uint64_t{8} << 30;
/// Opening a host costs about as much as reading this.
constexpr uint64_t kBytesOfOpening = 256 << 10;

bool prefers_rollups(const Census& census, const Query& query) {
  uint64_t bytes = 0;
  bool cuts_segments = false;
  for (const CountedHost& host : census.hosts) {
    bytes += host.segments.empty() ? 0 : kBytesOfOpening;
    for (const SegmentRow& segment : host.segments) {
      bytes += std::min(segment.bytes, kMostReadBytes);
      cuts_segments |= segment.span().clipped_to(query.span) != segment.span();
    }
  }
  if (bytes <= kQuickBytes) return false;
  const bool is_too_short =
      cuts_segments && query.span.length() < 2 * std::min<Nanos>(census.slice.longest_segment, 5min);
  if (!is_too_short && can_use_rollups(query)) return true;
  if (bytes > kMostReadBytes) {
    throw Refusal(Remedy::select_fewer_hosts,
                  "rollups cannot tell that{}, and its segments are {}, where at most {} are read",
                  is_too_short ? " for less than ten minutes" : "", format_size(bytes),
                  format_size(kMostReadBytes));
  }
  return false;
}

}  // namespace

FleetProfile build_fleet_profile(FleetStore& store, const Census& census, const Query& query, bool with_parts,
                                 const std::stop_token& stop) {
  need_segments(census);
  FleetProfile result = prefers_rollups(census, query)
                            ? profile_from_rollups(store, census, query, with_parts)
                            : profile_from_segments(store, census, query, with_parts, stop);
  std::ranges::sort(result.hosts, {}, [](const HostShare& share) {
    return std::pair(~share.value.weight, std::string_view(share.host));
  });
  std::ranges::sort(result.profile.threads, [](const ThreadShare& one, const ThreadShare& other) {
    return std::tie(other.value.weight, one.host, one.name, one.cgroup, one.tid) <
           std::tie(one.value.weight, other.host, other.name, other.cgroup, other.tid);
  });
  sum_threads(result.profile);
  // A pid means nothing beyond its host.
  result.profile.processes.clear();
  for (auto* table : {&result.parts.functions, &result.parts.threads}) {
    for (auto& [name, weights] : *table) weights.resize(result.parts.seconds.size());
  }
  return result;
}

Difference compare_fleets(FleetProfile& before, FleetProfile& after, ThreadState state) {
  for (const auto& [side, name] : {std::pair{&before, "before"}, {&after, "after"}}) {
    if (side->seconds == 0)
      throw Refusal(Remedy::list_hosts, "the hosts of the side {} have no samples of its time", name);
  }
  const bool is_time = before.profile.tree.weight_is_time && after.profile.tree.weight_is_time;
  const auto scaled_side = [is_time](const FleetProfile& side) {
    return ScaledProfile{side.profile, 0, (is_time ? 1e-6 : 1) / side.seconds};
  };
  Difference difference =
      compare_profiles(scaled_side(before), scaled_side(after),
                       is_time ? DifferenceUnit::cpu_time : DifferenceUnit::events, state);
  difference.seconds = {before.seconds, after.seconds};
  judge_changes({std::move(before.parts), std::move(after.parts)}, state, difference);
  if (!before.are_parts_of_hosts && !after.are_parts_of_hosts)
    difference.notes.emplace_back(
        "with so few hosts, the errors come from the spread over time, and do not tell how much hosts "
        "usually differ");
  for (const Note& note : before.notes) difference.notes.push_back(note.after("before"));
  for (const Note& note : after.notes) difference.notes.push_back(note.after("after"));
  return difference;
}

}  // namespace corescope
