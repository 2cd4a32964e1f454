#include "viewer/panels/lanes_panel.h"

#include <bit>

#include "formats/text/quantities.h"
#include "viewer/panels/axis_tracks.h"
#include "viewer/panels/controls.h"
#include "viewer/panels/heat_pictures.h"

namespace corescope {
namespace {

constexpr float kTallestLane = 1.7F;

/// The lanes as they lie on the screen.
struct LanePlot {
  Rect rect;
  LaneLayout layout;
  TimeScale scale;
  const LaneOrder& order;

  float x_of(WallTime time) const { return rect.left + static_cast<float>(scale.pixel_of(time)); }
  float y_of(size_t lane) const { return rect.top + layout.top_of(lane); }
  size_t lane_of(CpuId cpu) const {
    return static_cast<size_t>(std::ranges::find(order.cpus, cpu) - order.cpus.begin()) + 1;
  }
};

void draw_lane_labels(const Document& document, Rect column, const LanePlot& plot) {
  const auto row = [&](size_t lane) {
    return Rect{column.left, plot.y_of(lane), column.right - em(0.5F), plot.y_of(lane + 1) - 2};
  };
  draw_text(row(0), "all", theme().dim, Align::right);
  const size_t chosen = plot.lane_of(document.chosen_cpu);
  const size_t every = std::bit_ceil(static_cast<size_t>(std::ceil(em(0.95F) / plot.layout.lane_height)));
  for (size_t lane = 1; lane <= plot.order.cpus.size(); ++lane) {
    const bool crowded = every > 1 && std::abs(row(lane).middle() - row(chosen).middle()) < em(0.9F);
    if (lane != chosen && ((lane - 1) % every != 0 || crowded)) continue;
    draw_text(row(lane), cpu_label(plot.order.cpus[lane - 1]), lane == chosen ? theme().accent : theme().dim,
              Align::right);
  }
  for (const auto& [place, node] : plot.order.nodes) {
    const float top = std::floor(plot.y_of(place + 1));
    fill({column.left, top - 1, plot.rect.right, top}, theme().dim);
    const std::string label = fmt::format("node {}", node);
    const Rect tag{plot.rect.right - width_of(label) - em(0.6F), top, plot.rect.right, top + em(1.1F)};
    fill(tag, faded(theme().panel, 0.85F));
    draw_text(tag, label, theme().text, Align::centre);
  }
}

void outline_lanes(const Selection& selection, const LanePlot& plot) {
  if (!selection.span.overlaps(plot.scale.span)) return;
  const auto outline = [&](size_t first, size_t end) {
    outline_selection({plot.x_of(selection.span.start), plot.y_of(first), plot.x_of(selection.span.end),
                       plot.y_of(end) - (plot.layout.lane_height >= 12 ? 2.0F : 0.0F)});
  };
  const std::vector<CpuId>& cpus = plot.order.cpus;
  if (selection.cpus.empty()) outline(0, cpus.size() + 1);
  const auto selected = [&](size_t lane) {
    return lane <= cpus.size() && std::ranges::binary_search(selection.cpus, cpus[lane - 1]);
  };
  for (size_t first = 1, end = 1; first <= cpus.size(); first = ++end) {
    while (selected(end)) ++end;
    if (end > first) outline(first, end);
  }
}

/// Rings the most notable of the spikes that are too narrow to catch the eye. Returns the one under the
/// pointer.
std::optional<size_t> ring_spikes(const Document& document, const LanePlot& plot) {
  constexpr size_t kMostRings = 30;
  if (!document.spikes()) return std::nullopt;
  const std::vector<Spike>& spikes = document.spikes()->result.spikes;
  const ImVec2 pointer = ImGui::GetIO().MousePos;
  std::optional<size_t> hovered;
  for (size_t place = 0, rings = 0; place < spikes.size() && rings < kMostRings; ++place) {
    const Spike& spike = spikes[place];
    if (!spike.span.overlaps(plot.scale.span) || spike.span.length() > plot.scale.length_of(em(0.3F)))
      continue;
    ++rings;
    const ImVec2 centre{plot.x_of(spike.span.start + spike.span.length() / 2),
                        plot.y_of(plot.lane_of(spike.cpu)) + (plot.layout.lane_height / 2)};
    ImGui::GetWindowDrawList()->AddCircle(centre, em(0.33F), packed(faded(rgb(0xffffff), 0.85F)), 0,
                                          ImGui::GetFontSize() / 12);
    if (!hovered && std::hypot(pointer.x - centre.x, pointer.y - centre.y) <= em(0.4F)) hovered = place;
  }
  return hovered;
}

void click_lane(Document& document, const LanePlot& plot, const HeatContent& content, std::vector<CpuId> cpus,
                WallTime time) {
  if (content.ticks && cpus.size() == 1) {
    const TickSeries& series = content.ticks->result;
    for (const Tick& tick : std::ranges::equal_range(series.ticks, cpus.front(), {}, &Tick::cpu)) {
      if (std::chrono::abs(tick.time - time) > series.period / 2) continue;
      document.select({cpus, {tick.time - series.period / 2, tick.time + series.period / 2}});
      return;
    }
  }
  // A cell may be a pixel wide, which is more than anyone can aim for.
  const Nanos step = content.heat.grid().step;
  const Nanos reach = std::max(0ns, plot.scale.length_of(em(0.15F)) - step / 2);
  document.select_around({std::move(cpus), dragged_cells(time - reach, time + reach, step)});
}

void follow_mouse_on_lanes(Document& document, const LanePlot& plot, const HeatContent& content) {
  const TimeScale& scale = plot.scale;
  const auto time_at = [&](ImVec2 point) {
    return std::clamp(scale.time_at(point.x), scale.span.start, scale.span.end - 1ns);
  };
  const auto cpus_at = [&](ImVec2 from, ImVec2 to) {
    return cpus_of_lanes(plot.order.cpus, plot.layout.lane_at(from.y), plot.layout.lane_at(to.y));
  };
  const auto ringed = ring_spikes(document, plot);
  mouse_area("lanes", plot.rect);
  const auto [kind, from, to] = read_gesture(plot.rect);
  if (kind == Gesture::Kind::click && ringed) {
    document.select_spike(*ringed);
  } else if (kind == Gesture::Kind::click) {
    click_lane(document, plot, content, cpus_at(to, to), time_at(to));
  } else if (kind != Gesture::Kind::none) {
    select_dragged(document, kind,
                   {cpus_at(from, to), dragged_cells(time_at(from), time_at(to),
                                                     content.ticks ? 1ms : content.heat.grid().step)});
  }
  if (kind == Gesture::Kind::click || kind == Gesture::Kind::drop) document.follow_selection();

  if (!pan_and_zoom(document, scale, to.x) || !ImGui::IsItemHovered()) return;
  const std::vector<CpuId> cpus = cpus_at(to, to);
  show_cell_tooltip(document, content.heat, cpus.empty() ? std::nullopt : std::optional(cpus.front()),
                    time_at(to), ringed ? "A spike: click to select it" : "");
}

void draw_lanes_header(const Document& document, Rect header, const HeatContent& content) {
  const auto& base = content.heat.base;
  const std::string cells =
      content.ticks ? "single ticks" : "cells of " + (base ? format_duration(base->request.step) : "…");
  constexpr std::array<std::string_view, 3> kOrders = {"", ", by node", ", hottest first"};
  const bool lacks_nodes =
      document.options.sorting == LaneSorting::node && document.lane_order().nodes.empty();
  const std::string text =
      fmt::format("{}, in {}{}", format_duration(document.view.length()), cells,
                  lacks_nodes ? "; the nodes are unknown" : kOrders[index_of(document.options.sorting)]);
  const std::string layer = layer_text(document, content.heat);
  header.take_left(draw_text(header, "CPUs", theme().text) + em(0.7F));
  // Of what does not fit, the legend goes first, and then the words about the cells.
  const float ramp = std::min(heat_ramp_width(1, layer), header.width());
  Rect legend = header;
  legend.take_left(width_of(text) + em(1) + ramp);
  draw_state_legend(legend);
  header.right = std::min(header.right, legend.right);
  draw_heat_ramp(header, 1, layer);
  header.take_right(em(1));
  draw_text(header, text, theme().dim);
}

}  // namespace

float LanesPanel::preferred_height(size_t cpus, float wanted) {
  return em(4.4F) + std::ceil(LaneLayout::fit(cpus, (wanted * 1.08F) - em(4.4F), em(kTallestLane)).height());
}

void LanesPanel::draw(Document& document, Desktop& desktop, Rect rect, WallInterval window) {
  Rect room = draw_card(rect);
  const Rect header = take_panel_header(room, Panel::cpus, document.options.filling);
  room.take_bottom(em(1.5F));
  const Rect labels = room.take_left(em(4.2F));
  const auto columns = static_cast<size_t>(std::max(room.width(), 16.0F));
  // The timeline has them while it is shown.
  const auto tracks =
      document.options.tab == Tab::timeline && !document.options.filling ? nullptr : document.tracks();
  tracks_height_ = tracks ? counter_tracks_height(*tracks) : 0;
  const float below = std::min(tracks_height_, std::floor(room.height() * 0.6F));

  const LaneOrder& order = document.lane_order();
  const LaneLayout layout = LaneLayout::fit(order.cpus.size(), room.height() - below,
                                            em(kTallestLane) * (document.options.filling ? 3 : 1));
  const WallInterval view = document.shown_view();
  const LanePlot plot{room.take_top(std::ceil(layout.height())), layout, {view, room.width()}, order};
  const auto stretch =
      static_cast<size_t>(std::ceil(static_cast<float>(columns) / HeatTexture::kWidestPicture));
  const HeatContent content{document.lanes(columns / stretch), view, order.cpus,
                            document.ticks(columns / stretch)};

  draw_lanes_header(document, header, content);
  texture_.draw(desktop, plot.rect, content, [&](Image& image) {
    paint_lanes(image, content.heat, view, layout, order);
    if (content.ticks) paint_ticks(image, *content.ticks, view, layout, order);
  });
  draw_lane_labels(document, labels, plot);
  if (tracks) draw_counter_tracks(document, *tracks, room.take_top(below), plot.scale);

  const Rect axis = room.take_top(em(1.5F));
  if (window.length() < view.length())
    fill({plot.x_of(window.start) - 1, axis.top, plot.x_of(window.end) + 1, axis.top + em(0.2F)},
         theme().accent);
  draw_time_axis(axis, view, 0ns, document.style());
  if (const auto& selection = document.selection()) {
    outline_lanes(*selection, plot);
    if (const auto& playback = document.playback())
      outline_lanes({selection->cpus, playback->window()}, plot);
  }
  draw_marks(document, {plot.rect.left, plot.rect.top - em(0.45F), plot.rect.right, plot.rect.top + em(0.2F)},
             plot.scale);
  if (content.heat.is_usable()) follow_mouse_on_lanes(document, plot, content);
}

}  // namespace corescope
