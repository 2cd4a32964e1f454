#pragma once

#include "fleet/questions/census.h"

namespace corescope {

struct FleetSpike : HostSpike {
  std::vector<std::string> frames;  ///< Its typical stack, from the root.
};

struct FleetSpikes {
  std::vector<FleetSpike> spikes;  ///< The most notable first.
  /// Of all that the query selects. Those with a notable spike come first, and then those on more hosts.
  std::vector<SpikingStack> stacks;
  uint64_t total = 0;
};

/// Each was judged on its own host, against the hours before it and the minutes after. A query's threads and
/// patterns choose among those spikes.
FleetSpikes find_fleet_spikes(FleetStore& store, const Slice& slice, const FleetQuery& query, size_t count);

/// The spikes of one key, whatever their threads. Empty if there are none.
std::optional<SpikingStack> spikes_of_stack(FleetStore& store, const Slice& slice, uint64_t stack);

/// All that lead an incident, the most notable first.
std::vector<HostSpike> notable_spikes(FleetStore& store, const Slice& slice);

}  // namespace corescope
