#pragma once

#include "answers/fleet/fleet_incident.h"
#include "answers/fleet/hosts_answer.h"

namespace corescope {

std::string hosts_text(const HostsAnswer& answer);
std::string spikes_text(const FleetSpikesAnswer& answer, const FleetScope& scope);

}  // namespace corescope
