#pragma once

#include "viewer/panels/fleet_lanes.h"

namespace corescope {

/// Places the panels of a fleet.
class FleetScreen {
 public:
  FleetScreen(FleetOverview fleet, Desktop& desktop)
      : fleet_(std::move(fleet)), desktop_(desktop), view_(fleet_.first_view) {}

  const FleetOverview& fleet() const { return fleet_; }
  /// The same fleet, read again. A view that was zoomed stays.
  void renew(FleetOverview fleet);
  /// It is shown again, after a host was.
  void come_back();

  /// Returns the selection in one host that a click leads to. `failure` is shown in place of the warnings.
  std::optional<SelectionText> draw(Rect room, Rect status_line, const std::string& failure);

 private:
  void apply_fleet_keys();
  void draw_fleet_toolbar(Rect rect);
  std::optional<SelectionText> draw_fleet_spikes(Rect rect);
  void draw_fleet_status(Rect line, const std::string& failure) const;

  FleetOverview fleet_;
  Desktop& desktop_;
  WallInterval view_;
  FleetLanes lanes_;
  std::string search_;
  bool is_by_name_ = false;
  bool has_title_ = false;
};

}  // namespace corescope
