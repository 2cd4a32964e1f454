#include "viewer/panels/toolbar.h"

#include <ranges>

#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"
#include "viewer/model/filter_parts.h"
#include "viewer/panels/axis_tracks.h"
#include "viewer/panels/commands.h"
#include "viewer/panels/controls.h"

namespace corescope {
namespace {

void draw_file_menu(Desktop& desktop, Rect rect) {
  if (!begin_menu("#file", "File", rect)) return;
  menu_item(desktop, "Open…", "Ctrl+O", Shortcut::open);
  ImGui::Separator();
  menu_item(desktop, "Save a report…", "Ctrl+R", Shortcut::save_report);
  menu_item(desktop, "Save the graph as SVG…", "Ctrl+S", Shortcut::save_svg);
  menu_item(desktop, "Save the window as PNG…", "Ctrl+P", Shortcut::save_png);
  menu_item(desktop, "Save an extract of all CPUs around the selection…", "Ctrl+E", Shortcut::save_extract);
  if (ImGui::BeginMenu("Export the selection")) {
    for (const ExportChoice& choice : kExportChoices)
      menu_item(desktop, choice.label, nullptr, choice.shortcut);
    ImGui::EndMenu();
  }
  ImGui::Separator();
  menu_item(desktop, "Copy the folded stacks", "Ctrl+C", Shortcut::copy_stacks);
  menu_item(desktop, "Copy the command for this view", "Ctrl+L", Shortcut::copy_view_command);
  menu_item(desktop, "Copy the command that prints it", nullptr, Shortcut::copy_flame_command);
  ImGui::Separator();
  menu_item(desktop, "Quit", "Ctrl+Q", Shortcut::quit);
  ImGui::EndPopup();
}

void draw_view_menu(Document& document, Desktop& desktop, Rect rect) {
  if (!begin_menu("#view", "View", rect)) return;
  ViewOptions& options = document.options;
  menu_item(desktop, "Wall of all CPUs", "W", Shortcut::wall, options.wall);
  ImGui::Separator();
  constexpr std::array kSortings = {"CPUs by number", "CPUs by NUMA node", "CPUs by heat in this view"};
  for (size_t place = 0; place < kSortings.size(); ++place) {
    if (ImGui::MenuItem(kSortings[place], "O", index_of(options.sorting) == place))
      document.sort_lanes(id_at<LaneSorting>(place));
  }
  ImGui::Separator();
  if (ImGui::BeginMenu("Counters")) {
    add_counter_items(options.tracks);
    ImGui::EndMenu();
  }
  ImGui::Separator();
  for (const auto& [zone, label] : kZoneChoices) {
    if (ImGui::MenuItem(label, "U", document.zone() == zone, offers_zone(document, zone)))
      document.set_zone(zone);
  }
  ImGui::Separator();
  menu_item(desktop, "Light colours", "L", Shortcut::theme, theme().panel == kLightTheme.panel);
  ImGui::EndPopup();
}

void draw_layers(const Document& document, Desktop& desktop, Rect& room, size_t buttons) {
  const auto* const shown = std::ranges::find_if(kLayerChoices, [&](const LayerChoice& layer) {
    return layer.layer == document.options.layer && layer.kinds == document.filter.kinds &&
           layer.state == document.filter.state;
  });
  const bool is_in_menu = shown != kLayerChoices.end() && shown >= kLayerChoices.begin() + buttons;
  if (begin_menu("#layers", is_in_menu ? shown->name : "more", room.take_right(em(is_in_menu ? 6.2F : 4.4F)),
                 is_in_menu)) {
    for (const LayerChoice& layer : std::span(kLayerChoices).subspan(buttons))
      menu_item(desktop, layer.name, std::string(1, layer.key).c_str(), layer.shortcut, &layer == shown);
    ImGui::EndPopup();
  }
  for (const LayerChoice& layer : std::span(kLayerChoices).first(buttons) | std::views::reverse) {
    room.take_right(2);
    if (draw_button(layer.name, room.take_right(em(3.7F)), &layer == shown)) desktop.trigger(layer.shortcut);
    if (ImGui::IsItemHovered())
      show_tooltip(fmt::format("Show {} time ({})", layer.name, layer.key),
                   "in the heatmaps and the flame graph");
  }
}

/// A chip for a filter of one part, and a menu for one of more.
void draw_filter(Query& filter, Rect& room) {
  const std::vector<FilterPart> parts = parts_of_filter(filter);
  if (parts.empty()) return;
  if (parts.size() > 1) {
    if (begin_menu("#filters", counted(parts.size(), "filter").c_str(), room.take_right(em(6)), true)) {
      for (const FilterPart& part : parts) {
        if (named_menu_item("", part.label, true)) filter = part.rest;
      }
      ImGui::Separator();
      if (ImGui::MenuItem("Remove all"))
        filter = restricted_by(filter, filter_set({Filter::event, Filter::kind}));
      ImGui::EndPopup();
    }
    room.take_right(em(0.8F));
    return;
  }
  const std::string& label = parts.front().label;
  Rect chip = room.take_right(std::min({width_of(label) + em(2.2F), em(20), std::max(room.width(), em(2))}));
  mouse_area("filter", chip);
  fill(chip, mix(theme().panel, theme().accent, ImGui::IsItemHovered() ? 0.45F : 0.3F), em(0.25F));
  draw_icon(Icon::close, chip.take_right(em(1.4F)), theme().text);
  chip.take_left(em(0.6F));
  draw_text(chip, label, theme().text);
  if (ImGui::IsItemHovered()) show_tooltip(label, "Click to remove the filter");
  if (ImGui::IsItemClicked()) filter = parts.front().rest;
  room.take_right(em(0.8F));
}

void draw_host(const Document& document, Desktop& desktop, Rect room) {
  const Recording& recording = document.recording();
  const SegmentHeader& header = recording.latest_header();
  const std::string host =
      recording.origin().host.empty() ? header.fact("hostname") : recording.origin().host;
  room.take_left(em(0.8F));
  if (document.live().is_growing() && room.width() > em(4)) {
    if (draw_button("Live", room.take_left(em(3)), document.view.end >= document.bounds().end))
      desktop.trigger(Shortcut::latest);
    if (ImGui::IsItemHovered())
      show_tooltip("It is still being recorded. Click to follow its last minute (End)");
    room.take_left(em(0.6F));
  }
  room.take_left(draw_text(room, printable(host.empty() ? base_name(recording.path()) : host), theme().text) +
                 em(0.8F));
  const TimeStyle& style = document.style();
  std::string facts = style.wall_clock
                          ? style.date(document.view.start) + " " + style.zone_name(document.view.start)
                          : "no wall clock";
  if (recording.cpus().back() != kUnknownCpu) facts += "  ·  " + counted(recording.cpus().size(), "CPU");
  if (!document.filter.event.empty() && document.filter.event != "cpu-clock")
    facts += "  ·  " + document.filter.event;
  if (header.fact("scope") != "machine" && !header.fact("scope").empty())
    facts += "  ·  only " + header.fact("scope");
  if (!header.fact("kernel").empty()) facts += "  ·  Linux " + header.fact("kernel");
  draw_text(room, printable(facts), theme().dim);
}

}  // namespace

void Toolbar::draw(Document& document, Desktop& desktop, Rect rect, bool leads_to_fleet) {
  const float top = std::round(rect.middle() - (ImGui::GetFrameHeight() / 2));
  Rect room{rect.left, top, rect.right, top + ImGui::GetFrameHeight()};
  const bool is_wide = rect.width() > em(76);
  if (leads_to_fleet && take_button(room, "All hosts")) desktop.trigger(Shortcut::fleet);
  draw_file_menu(desktop, room.take_left(em(3.6F)));
  room.take_left(2);
  draw_view_menu(document, desktop, room.take_left(em(4)));
  room.take_left(em(0.45F));
  if (draw_icon_button(Icon::back, room.take_left(em(1.8F)), "The selection before (Alt+Left)",
                       document.can_go(-1)))
    desktop.trigger(Shortcut::back);
  room.take_left(2);
  if (draw_icon_button(Icon::forward, room.take_left(em(1.8F)), "The selection after (Alt+Right)",
                       document.can_go(1)))
    desktop.trigger(Shortcut::forward);

  if (draw_button("?", room.take_right(em(1.8F)))) desktop.trigger(Shortcut::help);
  room.take_right(em(0.45F));
  draw_field("##search", "Search functions (/)",
             room.take_right(std::min(em(17.75F), std::round(rect.width() / 6))), document.options.pattern,
             desktop.pressed(Shortcut::search));
  room.take_right(em(0.45F));
  draw_layers(document, desktop, room, is_wide ? 4 : 0);
  room.take_right(em(0.45F));
  if (document.recording().has_times()) {
    if (draw_field("##time", "Go to time (G)", room.take_right(em(is_wide ? 10.5F : 7.5F)), time_,
                   desktop.pressed(Shortcut::go_to)))
      entered_ = time_;
    if (ImGui::IsItemHovered() && !ImGui::IsItemActive())
      show_tooltip("Select a second",
                   "14:03:07, 2026-12-25 14:03:07, @1798212791, mono:90.155, +12.5s or -5m");
  }
  room.take_right(em(0.8F));
  draw_filter(document.filter, room);
  draw_host(document, desktop, room);
}

}  // namespace corescope
