#include "viewer/panels/fleet_lanes.h"

#include <fmt/ranges.h>

#include <numeric>

#include "formats/picture/heat_painting.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "viewer/model/navigation.h"
#include "viewer/panels/controls.h"
#include "viewer/panels/heat_widgets.h"
#include "viewer/panels/spikes_panel.h"

namespace corescope {
namespace {

/// The lanes have a value for each second.
constexpr Nanos kClosestFleetView = 10s;

void draw_host_label(const FleetOverview& fleet, size_t place, Rect row) {
  constexpr std::array<std::string_view, kHostStateNames.size()> kTags = {"wrong clock", "missing", "late",
                                                                          "partial", ""};
  const CountedHost& host = fleet.hosts.census.hosts[place];
  const bool is_grave = host.state < HostState::partial;
  if (const std::string_view tag = kTags[index_of(host.state)]; !tag.empty())
    row.take_right(draw_text(row, tag, is_grave ? theme().lost : theme().dim, Align::right) + em(0.5F));
  draw_text(row, printable(host.host), fleet.marked[place].empty() ? theme().text : theme().found);
}

void show_host_tooltip(const FleetOverview& fleet, size_t place, const Hottest* cell) {
  const CountedHost& host = fleet.hosts.census.hosts[place];
  const TimeStyle& style = fleet.hosts.style;
  std::vector<std::string> lines;
  if (cell != nullptr && cell->state == CellState::measured) {
    lines.push_back(
        fmt::format("{} was {}% busy at {}", cpu_label(cell->cpu), cell->percent, style.full(cell->time, 0)));
  } else if (cell != nullptr) {
    lines.emplace_back("Nothing is known of this time");
  }
  if (cell != nullptr && cell->has_loss) lines.emplace_back("Some samples were lost");
  if (host.state != HostState::ok)
    lines.push_back(printable(fmt::format("{}: {}", kHostStateNames[index_of(host.state)],
                                          describe_host_state(host, fleet.hosts.census, style))));
  for (const std::string& label : host.labels) {
    if (cell == nullptr) lines.push_back(printable(label));
  }
  if (!host.segments.empty() && (cell == nullptr || cell->state == CellState::measured))
    lines.emplace_back("Click to go into the host");
  show_tooltip(printable(host.host), fmt::to_string(fmt::join(lines, "\n")));
}

/// Returns the one under the pointer.
const FleetSpike* ring_fleet_spikes(const FleetOverview& fleet, size_t host, Rect lane,
                                    const TimeScale& scale) {
  const ImVec2 pointer = ImGui::GetIO().MousePos;
  const FleetSpike* hovered = nullptr;
  for (const size_t place : fleet.marked[host]) {
    const FleetSpike& spike = fleet.spikes.spikes[place];
    const WallInterval shown = spike.span().clipped_to(scale.span);
    if (shown.empty()) continue;
    const ImVec2 centre{lane.left + static_cast<float>(scale.x_of(shown.start + shown.length() / 2)),
                        lane.middle()};
    // The dark rim keeps it visible on a core that is always hot.
    ImGui::GetWindowDrawList()->AddCircle(centre, em(0.36F), packed(rgb(0)), 0, ImGui::GetFontSize() / 4.5F);
    ImGui::GetWindowDrawList()->AddCircle(centre, em(0.36F), packed(rgb(0xffffff)), 0,
                                          ImGui::GetFontSize() / 10);
    if (hovered == nullptr && std::hypot(pointer.x - centre.x, pointer.y - centre.y) <= em(0.5F))
      hovered = &spike;
  }
  return hovered;
}

/// A cell may be a pixel wide, which is more than anyone can aim for.
const Hottest& hottest_near(std::span<const Hottest> cells, float x) {
  const auto column = [&](float at) {
    return static_cast<size_t>(std::clamp(at, 0.0F, static_cast<float>(cells.size() - 1)));
  };
  const Hottest* best = &cells[column(x)];
  for (size_t other = column(x - em(0.2F)); other <= column(x + em(0.2F)); ++other) {
    if (best->state == CellState::measured && cells[other].percent > best->percent) best = &cells[other];
  }
  return *best;
}

/// For the latest mouse area.
void move_fleet_view(const FleetOverview& fleet, const Gesture& gesture, Rect plot, WallInterval& view) {
  const ImGuiIO& io = ImGui::GetIO();
  const TimeScale scale{view, plot.width()};
  const auto [left, right] = std::minmax(
      {std::clamp(gesture.from.x, 0.0F, plot.width()), std::clamp(gesture.to.x, 0.0F, plot.width())});
  if (gesture.kind == Gesture::Kind::drag)
    fill({plot.left + left, plot.top, plot.left + right, plot.bottom}, faded(theme().accent, 0.3F));
  if (gesture.kind == Gesture::Kind::drop && right - left > em(0.5F)) {
    const WallInterval dragged{scale.time_at(left), scale.time_at(right)};
    view = zoomed(dragged, dragged.start + dragged.length() / 2, 1, fleet.bounds(), kClosestFleetView);
  }
  if (ImGui::IsItemActive() && !ImGui::IsItemActivated() && (io.MouseDown[1] || io.MouseDown[2]))
    view = panned(view, scale.length_of(-io.MouseDelta.x), fleet.bounds());
  if (ImGui::IsItemHovered() && io.MouseWheel != 0)
    view = zoomed(view, scale.time_at(gesture.to.x), std::pow(0.7, io.MouseWheel), fleet.bounds(),
                  kClosestFleetView);
}

}  // namespace

void show_fleet_spike_tooltip(const FleetOverview& fleet, const FleetSpike& row) {
  const Spike spike = row.spike();
  const TimeStyle& style = fleet.hosts.style;
  std::string details = fmt::format("{}, {}\n{}\n{}", printable(row.host), describe_cpus(spike.cpus),
                                    style.range(spike.span), spike.describe_shares());
  if (const SpikingStack* stack = fleet.stack_of(row))
    details += fmt::format("\nThis stack: {} on {}, the first at {}", counted(stack->spikes, "spike"),
                           counted(stack->hosts, "host"), style.full(stack->first, 0));
  show_tooltip(spike_cause(spike), details + "\nClick to go into the host");
}

void FleetLanes::paint(const FleetOverview& fleet, Painted wanted, Desktop& desktop) {
  if (painted_ == wanted) return;
  Image image(wanted.width, wanted.lane_height * static_cast<int>(wanted.hosts.size()), wanted.panel);
  std::vector<int> edges(static_cast<size_t>(wanted.width) + 1);
  std::iota(edges.begin(), edges.end(), 0);
  std::vector<HeatCell> heat(edges.size() - 1);
  cells_.clear();
  for (const size_t host : wanted.hosts) {
    const int top = wanted.lane_height * static_cast<int>(cells_.size());
    std::ranges::transform(
        cells_.emplace_back(lane_of(fleet.hosts.census.hosts[host], wanted.view, heat.size())), heat.begin(),
        &Hottest::cell);
    paint_lane(image, edges, top, top + wanted.lane_height - 2, heat);
  }
  texture_ = desktop.upload(index_of(HeatPictureId::lanes), image);
  painted_ = std::move(wanted);
}

std::optional<SelectionText> FleetLanes::draw(const FleetOverview& fleet, std::span<const size_t> hosts,
                                              WallInterval& view, Desktop& desktop, Rect room) {
  room.take_bottom(em(1.5F));
  const Rect bar = room.take_right(em(0.8F));
  Rect labels = room.take_left(std::min(em(13), std::round(room.width() / 4)));
  if (hosts.empty() || room.width() < 16 || room.height() < em(1.2F)) {
    draw_text(room, "No host matches", theme().dim, Align::centre);
    return std::nullopt;
  }
  const float lane_height =
      std::clamp(std::floor(room.height() / static_cast<float>(hosts.size())), em(1.15F), em(2));
  const size_t in_sight = std::min(hosts.size(), static_cast<size_t>(room.height() / lane_height));
  if (in_sight < hosts.size())
    draw_scroll_bar(bar, scroll_, static_cast<double>(in_sight), static_cast<double>(hosts.size()));
  scroll_ = std::clamp(scroll_, 0.0, static_cast<double>(hosts.size() - in_sight));
  hosts = hosts.subspan(static_cast<size_t>(scroll_), in_sight);
  const Rect plot{room.left, room.top, room.left + std::floor(room.width()),
                  room.top + (lane_height * static_cast<float>(in_sight))};
  labels.bottom = plot.bottom;
  paint(fleet,
        {{hosts.begin(), hosts.end()},
         view,
         static_cast<int>(plot.width()),
         static_cast<int>(lane_height),
         theme().panel},
        desktop);
  ImGui::GetWindowDrawList()->AddImage(texture_, plot.min(), plot.max());
  draw_time_axis({plot.left, plot.bottom, plot.right, plot.bottom + em(1.5F)}, view, 1s, fleet.hosts.style);

  const FleetSpike* ringed = nullptr;
  for (size_t lane = 0; lane < in_sight; ++lane) {
    const float top = plot.top + (lane_height * static_cast<float>(lane));
    draw_host_label(fleet, hosts[lane], {labels.left, top, labels.right - em(0.5F), top + lane_height - 2});
    if (const FleetSpike* spike = ring_fleet_spikes(
            fleet, hosts[lane], {plot.left, top, plot.right, top + lane_height - 2}, {view, plot.width()}))
      ringed = spike;
  }
  const ImGuiIO& io = ImGui::GetIO();
  const auto lane = static_cast<size_t>(
      std::clamp((io.MousePos.y - plot.top) / lane_height, 0.0F, static_cast<float>(in_sight - 1)));

  mouse_area("host names", labels);
  if (ImGui::IsItemHovered()) {
    scroll_ -= 3 * io.MouseWheel;
    show_host_tooltip(fleet, hosts[lane], nullptr);
    const std::vector<size_t>& marked = fleet.marked[hosts[lane]];
    const Hottest hottest = lane_of(fleet.hosts.census.hosts[hosts[lane]], view, 1).front();
    if (ImGui::IsItemClicked() && !marked.empty())
      return fleet.selection_of(fleet.spikes.spikes[marked.front()]);
    if (ImGui::IsItemClicked() && hottest.state == CellState::measured)
      return fleet.selection_of(hosts[lane], hottest);
  }
  mouse_area("host lanes", plot);
  const Gesture gesture = read_gesture(plot);
  const Hottest& cell = hottest_near(cells_[lane], gesture.to.x);
  const WallInterval shown = view;
  move_fleet_view(fleet, gesture, plot, view);
  if (view != shown) desktop.keep_drawing();
  if (ImGui::IsItemHovered() && gesture.kind == Gesture::Kind::none) {
    if (ringed != nullptr) show_fleet_spike_tooltip(fleet, *ringed);
    if (ringed == nullptr) show_host_tooltip(fleet, hosts[lane], &cell);
  }
  if (gesture.kind != Gesture::Kind::click) return std::nullopt;
  if (ringed != nullptr) return fleet.selection_of(*ringed);
  return cell.state == CellState::measured ? std::optional(fleet.selection_of(hosts[lane], cell))
                                           : std::nullopt;
}

}  // namespace corescope
