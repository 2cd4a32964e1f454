// The flame graph of many hosts. A small selection is read from their segments, and a large one from the
// rollups.
#pragma once

#include "analysis/views/time_parts.h"
#include "fleet/questions/census.h"

namespace corescope {

struct HostShare {
  std::string host;
  FlameValue value;
};

struct FleetProfile {
  /// Its threads have their host. It has no lines, no processes and no caveats.
  Profile profile;
  std::vector<HostShare> hosts;  ///< Those that were sampled, the heaviest first.
  double seconds = 0;            ///< For how long they were sampled, all together.
  bool is_from_rollups = false;
  /// Only if they were asked for. They are hosts or groups of hosts, but times where there are few hosts.
  TimeParts parts;
  bool are_parts_of_hosts = false;
  std::vector<Note> notes;
};

FleetProfile build_fleet_profile(FleetStore& store, const Census& census, const Query& query, bool with_parts,
                                 const std::stop_token& stop);

/// In the time that the average host of each side spends in a second. It takes the sides' parts and notes.
Difference compare_fleets(FleetProfile& before, FleetProfile& after, ThreadState state);

}  // namespace corescope
