#include "viewer/panels/fleet_screen.h"

#include <fmt/ranges.h>

#include "formats/picture/heat_painting.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"
#include "viewer/model/navigation.h"
#include "viewer/panels/controls.h"
#include "viewer/panels/heat_widgets.h"
#include "viewer/panels/spikes_panel.h"

namespace corescope {
namespace {

void draw_fleet_spike_row(const FleetOverview& fleet, const FleetSpike& spike, Rect row) {
  row = row.grown(-em(0.35F), -em(0.15F));
  Rect first = row.take_top(row.height() / 2);
  first.take_right(draw_text(first,
                             fmt::format("{}   {}", fleet.hosts.style.time_of_day(spike.start, 0),
                                         format_duration(spike.span().length())),
                             theme().text, Align::right) +
                   em(0.5F));
  draw_text(first, printable(spike.host), theme().text);
  if (const SpikingStack* stack = fleet.stack_of(spike); stack != nullptr && stack->hosts > 1)
    row.take_right(draw_text(row, counted(stack->hosts, "host"), theme().dim, Align::right) + em(0.5F));
  draw_text(row, spike_cause(spike.spike()), spike.is_notable() ? theme().found : theme().dim);
}

}  // namespace

void FleetScreen::renew(FleetOverview fleet) {
  if (view_ == fleet_.first_view || !view_.overlaps(fleet.bounds())) view_ = fleet.first_view;
  fleet_ = std::move(fleet);
  view_ = view_.clipped_to(fleet_.bounds());
  come_back();
}

void FleetScreen::come_back() {
  lanes_.forget_picture();
  has_title_ = false;
}

void FleetScreen::apply_fleet_keys() {
  const WallTime middle = view_.start + view_.length() / 2;
  if (desktop_.pressed(Shortcut::zoom_in)) view_ = zoomed(view_, middle, 0.5, fleet_.bounds(), 10s);
  if (desktop_.pressed(Shortcut::zoom_out)) view_ = zoomed(view_, middle, 2, fleet_.bounds());
  if (desktop_.pressed(Shortcut::earlier)) view_ = panned(view_, -view_.length() / 4, fleet_.bounds());
  if (desktop_.pressed(Shortcut::later)) view_ = panned(view_, view_.length() / 4, fleet_.bounds());
  if (desktop_.pressed(Shortcut::whole_recording)) view_ = fleet_.bounds();
  if (desktop_.pressed(Shortcut::sort_lanes)) is_by_name_ = !is_by_name_;
  if (desktop_.pressed(Shortcut::back_out)) search_.clear();
}

void FleetScreen::draw_fleet_toolbar(Rect rect) {
  const float top = std::round(rect.middle() - (ImGui::GetFrameHeight() / 2));
  Rect room{rect.left, top, rect.right, top + ImGui::GetFrameHeight()};
  for (const auto& [label, shortcut] : {std::pair{"Open…", Shortcut::open},
                                        {"Read again", Shortcut::latest},
                                        {"All the time", Shortcut::whole_recording}}) {
    if (take_button(room, label)) desktop_.trigger(shortcut);
  }
  if (take_button(room, "By name", is_by_name_)) is_by_name_ = !is_by_name_;
  if (draw_button("?", room.take_right(em(1.8F)))) desktop_.trigger(Shortcut::help);
  room.take_right(em(0.45F));
  draw_field("##hosts", "Search hosts and labels (/)",
             room.take_right(std::min(em(17.75F), std::round(rect.width() / 4))), search_,
             desktop_.pressed(Shortcut::search));
  draw_text(room.grown(-em(0.8F), 0), fleet_.hosts.title, theme().text);
}

std::optional<SelectionText> FleetScreen::draw_fleet_spikes(Rect rect) {
  Rect room = draw_card(rect);
  Rect header = room.take_top(em(1.8F));
  header.take_left(draw_text(header, "Spikes", theme().text) + em(0.7F));
  KeySet shown_hosts;
  for (const size_t host : fleet_.lanes(trimmed(search_), true))
    shown_hosts.insert(key_of_host(fleet_.hosts.census.hosts[host].host));
  std::vector<const FleetSpike*> spikes;
  for (const FleetSpike& spike : fleet_.spikes.spikes) {
    if (spike.span().overlaps(view_) && shown_hosts.contains(key_of_host(spike.host)))
      spikes.push_back(&spike);
  }
  const auto notable = std::ranges::count_if(spikes, &FleetSpike::is_notable);
  const bool is_cut = fleet_.spikes.total > fleet_.spikes.spikes.size();
  const bool lacks_notable =
      is_cut && !fleet_.spikes.spikes.empty() && fleet_.spikes.spikes.back().is_notable();
  draw_text(header,
            fmt::format("{}{} in view, {}{} notable", format_count(spikes.size()), is_cut ? "+" : "",
                        format_count(notable), lacks_notable ? "+" : ""),
            theme().dim);
  std::optional<SelectionText> chosen;
  draw_rows("fleet spikes", room, spikes.size(), em(2.7F), [&](size_t place, Rect row) {
    draw_fleet_spike_row(fleet_, *spikes[place], row);
    if (ImGui::IsItemHovered()) show_fleet_spike_tooltip(fleet_, *spikes[place]);
    if (ImGui::IsItemClicked()) chosen = fleet_.selection_of(*spikes[place]);
  });
  if (desktop_.pressed(Shortcut::next_spike) && !spikes.empty())
    chosen = fleet_.selection_of(*spikes.front());
  return chosen;
}

void FleetScreen::draw_fleet_status(Rect line, const std::string& failure) const {
  const std::vector<std::string>& notes = fleet_.hosts.notes;
  if (failure.empty() && !notes.empty()) {
    const Rect tag = line.take_right(em(7));
    draw_text(tag, counted(notes.size(), "warning"), theme().lost, Align::right);
    mouse_area("fleet warnings", tag);
    if (ImGui::IsItemHovered())
      show_tooltip("What this picture lacks", fmt::to_string(fmt::join(notes, "\n")));
  }
  draw_text(
      line,
      failure.empty()
          ? "Click to go into a host  ·  Drag or turn the wheel to zoom  ·  The wheel on the names scrolls"
          : printable(failure),
      failure.empty() ? theme().dim : theme().found);
}

std::optional<SelectionText> FleetScreen::draw(Rect room, Rect status_line, const std::string& failure) {
  if (!std::exchange(has_title_, true))
    desktop_.set_title(fmt::format("{}: {} - corescope", printable(fleet_.path),
                                   counted(fleet_.hosts.census.hosts.size(), "host")));
  apply_fleet_keys();
  draw_fleet_toolbar(room.take_top(em(2.9F)));
  std::optional<SelectionText> of_spike =
      draw_fleet_spikes(room.take_right(std::min(em(22), std::round(room.width() / 3.5F))));
  room.take_right(em(0.45F));

  room = draw_card(room);
  Rect header = room.take_top(em(1.8F));
  header.take_left(draw_text(header, "Hosts", theme().text) + em(0.7F));
  header.take_left(
      draw_text(header, "the hottest core of each, over " + format_duration(view_.length()), theme().dim) +
      em(1));
  draw_heat_ramp(header, 1, "busy");
  header.take_right(em(1));
  draw_state_legend(header, std::array{kHeatLegend[1], kHeatLegend[3], kHeatLegend[4]});
  std::optional<SelectionText> of_lane =
      lanes_.draw(fleet_, fleet_.lanes(trimmed(search_), is_by_name_), view_, desktop_, room);
  draw_fleet_status(status_line, failure);
  return of_spike ? of_spike : of_lane;
}

}  // namespace corescope
