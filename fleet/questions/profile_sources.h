// The two ways to a fleet's profile.
#pragma once

#include "fleet/questions/fleet_profile.h"

namespace corescope {

/// With fewer hosts than this, their spread says nothing.
inline constexpr size_t kFewestHostsForSpread = 4;

FleetProfile profile_from_segments(FleetStore& store, const Census& census, const Query& query,
                                   bool with_parts, const std::stop_token& stop);

/// Rollups know no CPUs, numbers of threads, kinds of samples or reasons of waits.
bool can_use_rollups(const Query& query);
FleetProfile profile_from_rollups(FleetStore& store, const Census& census, const Query& query,
                                  bool with_parts);

}  // namespace corescope
