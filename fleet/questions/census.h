// Which hosts a question is about, and how much of its time each has. Every answer about a fleet starts here,
// so that none takes a host that is silent for one that is idle.
#pragma once

#include "fleet/stores/store.h"

namespace corescope {

/// A question lists the segments of at most this many hours of all its hosts together.
inline constexpr int64_t kMostHostHours = 25'000;
/// A segment lasts five minutes, and is sent when it ends. After two of them something is wrong.
inline constexpr Nanos kLateAfter = 12min;

struct FleetQuery {
  Query filter;  ///< With the time. Its event is empty for each host's first.
  std::vector<std::string> hosts, without_hosts;  ///< Patterns.
  LabelChoice labels;
  std::optional<uint64_t> stack;  ///< The key of some spikes.

  /// Whoever asks for a stack or for some threads wants their spikes, even those that are usual on their
  /// host.
  bool chooses_spikes() const { return stack || filter.chooses_threads() || !filter.match.empty(); }
  bool operator==(const FleetQuery&) const = default;
};

/// The first that holds. A host that is `missing` has nothing of the time. One that is `late` ends long
/// before the others do, and one that is `partial` has less than nine tenths of the time.
enum class HostState : uint8_t { wrong_clock, missing, late, partial, ok };
inline constexpr std::array<std::string_view, 5> kHostStateNames = {"wrong_clock", "missing", "late",
                                                                    "partial", "ok"};

struct CountedHost : HostRow {
  HostState state = HostState::missing;
  /// Those that have the query's labels and overlap its time, in order.
  std::vector<HeatedSegment> segments;
  Nanos recorded{};
  double coverage = 0;
};

struct Census {
  Slice slice;
  std::vector<CountedHost> hosts;  ///< By name.
  /// False if the time was too long for that. The hosts then have no segments, and none is `partial`.
  bool has_segments = true;
};

/// From the first time of any host to the last.
WallInterval span_of_all(std::span<const HostRow> hosts);
/// The same without the hosts whose clocks are wrong, if there are others.
WallInterval trusted_span(std::span<const HostRow> hosts);
double host_hours_in(std::span<const HostRow> hosts, WallInterval span);

/// `all` has every host of the store, since one is late only beside the others.
Census take_census(FleetStore& store, std::span<const HostRow> all, const FleetQuery& query, bool with_heat);

/// Throws if the census has none.
void need_segments(const Census& census);

}  // namespace corescope
