// What every answer about many hosts says of those that it lacks.
#pragma once

#include "answers/fleet/fleet_scope.h"
#include "answers/json/values.h"

namespace corescope {

/// "12 hosts, version=2, 2026-12-25 14:00:00 to 15:00:00 CET".
std::string fleet_title(const FleetQuery& query, const Census& census, const TimeStyle& style);

/// A sentence for each way in which hosts are missing, wrong or incomplete.
std::vector<std::string> describe_census(const Census& census, const TimeStyle& style);
/// The same, and whether the time reaches the end of all that the fleet has.
std::vector<std::string> describe_fleet(const FleetScope& scope, const Census& census);
/// "it has 40% of the time", or empty for a host that is as it should be.
std::string describe_host_state(const CountedHost& host, const Census& census, const TimeStyle& style);

/// With the title, the choice of time and the census's sentences.
Answer answer_about(const FleetScope& scope, const FleetQuery& query, const Census& census);

bool has_lost_samples(const CountedHost& host, WallInterval span);

/// "hosts_selected", "incomplete_hosts", "has_loss", "degraded" and "checked_for_losses".
Json census_json(const Census& census);

}  // namespace corescope
