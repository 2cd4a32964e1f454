#pragma once

#include "answers/fleet/census_words.h"
#include "fleet/questions/host_lanes.h"

namespace corescope {

struct HostsAnswer : Answer {
  Census census;  ///< With the heat of its segments.
  /// For each of its hosts.
  std::vector<Hottest> hottest;
  std::vector<size_t> notable_spikes;
  TimeStyle style;
};

HostsAnswer answer_hosts(const FleetScope& scope);

/// The places of the hosts, those in a worse state first.
std::vector<size_t> hosts_by_state(const Census& census);

Json hosts_json(const HostsAnswer& answer, size_t count = SIZE_MAX);

}  // namespace corescope
