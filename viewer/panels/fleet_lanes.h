#pragma once

#include "viewer/model/fleet_overview.h"
#include "viewer/panels/desktop.h"
#include "viewer/panels/drawing.h"

namespace corescope {

/// A lane for each host, which shows its hottest core.
class FleetLanes {
 public:
  /// Returns what a click has chosen. The wheel and a drag change `view`.
  std::optional<SelectionText> draw(const FleetOverview& fleet, std::span<const size_t> hosts,
                                    WallInterval& view, Desktop& desktop, Rect room);
  /// Its picture must be painted again: the fleet is new, or a host's lanes have had the texture.
  void forget_picture() { painted_.reset(); }

 private:
  struct Painted {
    std::vector<size_t> hosts;
    WallInterval view;
    int width = 0;
    int lane_height = 0;
    Colour panel;
    bool operator==(const Painted&) const = default;
  };

  void paint(const FleetOverview& fleet, Painted wanted, Desktop& desktop);

  double scroll_ = 0;
  std::optional<Painted> painted_;
  std::vector<std::vector<Hottest>> cells_;  ///< Of the painted hosts.
  void* texture_ = nullptr;
};

void show_fleet_spike_tooltip(const FleetOverview& fleet, const FleetSpike& row);

}  // namespace corescope
