// What the window shows of a fleet, and where a click on it leads.
#pragma once

#include "answers/fleet/fleet_spikes_answer.h"
#include "answers/fleet/hosts_answer.h"
#include "viewer/model/chore.h"

namespace corescope {

struct FleetOverview {
  std::string path;
  SelectionText text;
  HostsAnswer hosts;
  FleetSpikes spikes;
  /// For each host, the places among those of its spikes that are marked in its lane.
  std::vector<std::vector<size_t>> marked;
  WallInterval first_view;

  WallInterval bounds() const { return hosts.query.span; }
  const SpikingStack* stack_of(const SpikeRow& spike) const;

  /// The places of the hosts whose name or one of whose labels holds `search`. By name, or else those with
  /// the most notable spikes first, and then those in the worst state.
  std::vector<size_t> lanes(std::string_view search, bool is_by_name) const;

  /// Each selects in one host.
  SelectionText selection_of(const HostSpike& spike) const;
  SelectionText selection_of(size_t host, const Hottest& cell) const;
};

using FleetOpening = Chore<FleetOverview>;

std::unique_ptr<FleetOpening> start_opening_fleet(const std::string& path, const SelectionText& text,
                                                  const std::function<void()>& wake);

}  // namespace corescope
