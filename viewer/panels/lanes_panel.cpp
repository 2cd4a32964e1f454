#include "viewer/panels/lanes_panel.h"

#include "formats/picture/heat_painting.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

constexpr float kTallestLane = 1.7F;

size_t grid_row_of(size_t lane, const LaneLayout& layout) { return lane == 0 ? layout.cpus : lane - 1; }

void paint_lanes(Image& image, const HeatGrid& grid, WallInterval view, const LaneLayout& layout) {
  for (size_t lane = 0; lane <= layout.cpus; ++lane) {
    const int seam = lane == 0                  ? static_cast<int>(layout.combined_height / 5)
                     : layout.lane_height >= 12 ? 2
                     : layout.lane_height >= 4  ? 1
                                                : 0;
    const PixelBox box{0, static_cast<int>(layout.top_of(lane)), image.width(),
                       static_cast<int>(layout.top_of(lane + 1)) - seam};
    paint_lane(image, box, view, grid, grid_row_of(lane, layout));
  }
}

void draw_lane_labels(const Document& document, Rect column, const LaneLayout& layout) {
  const std::vector<CpuId>& cpus = document.recording().cpus();
  const auto row = [&](size_t lane) {
    return Rect{column.left, column.top + layout.top_of(lane), column.right - em(0.5F),
                column.top + layout.top_of(lane + 1) - 2};
  };
  draw_text(row(0), "all", kDimText, Align::right);
  const auto chosen =
      static_cast<size_t>(std::ranges::lower_bound(cpus, document.chosen_cpu) - cpus.begin()) + 1;
  const size_t every = std::bit_ceil(static_cast<size_t>(std::ceil(em(0.95F) / layout.lane_height)));
  for (size_t lane = 1; lane <= cpus.size(); ++lane) {
    const bool crowded = every > 1 && std::abs(row(lane).middle() - row(chosen).middle()) < em(0.9F);
    if (lane != chosen && ((lane - 1) % every != 0 || crowded)) continue;
    draw_text(row(lane), cpu_label(cpus[lane - 1]), lane == chosen ? kAccent : kDimText, Align::right);
  }
}

void outline_lanes(const Document& document, const Selection& selection, Rect plot,
                   const LaneLayout& layout) {
  const WallInterval shown = selection.span.clipped_to(document.view);
  if (shown.empty()) return;
  const TimeScale scale{document.view, plot.width()};
  const auto outline = [&](size_t first, size_t end) {
    outline_selection({plot.left + static_cast<float>(std::round(scale.x_of(shown.start))),
                       plot.top + layout.top_of(first),
                       plot.left + static_cast<float>(std::round(scale.x_of(shown.end))),
                       plot.top + layout.top_of(end) - (layout.lane_height >= 12 ? 2.0F : 0.0F)});
  };
  if (selection.cpus.empty()) outline(0, layout.cpus + 1);
  const std::vector<CpuId>& cpus = document.recording().cpus();
  const auto selected = [&](size_t lane) {
    return lane <= cpus.size() && std::ranges::binary_search(selection.cpus, cpus[lane - 1]);
  };
  for (size_t first = 1, end = 1; first <= cpus.size(); first = ++end) {
    while (selected(end)) ++end;
    if (end > first) outline(first, end);
  }
}

void follow_mouse_on_lanes(Document& document, Rect plot, const LaneLayout& layout, const HeatGrid& grid) {
  const ImGuiIO& io = ImGui::GetIO();
  const TimeScale scale{document.view, plot.width()};
  const auto time_at = [&](ImVec2 point) {
    return std::clamp(scale.time_at(point.x), scale.span.start, scale.span.end - 1ns);
  };
  const auto cpus_at = [&](ImVec2 from, ImVec2 to) {
    return cpus_of_lanes(grid.cpus, layout.lane_at(from.y), layout.lane_at(to.y));
  };
  mouse_area("lanes", plot);
  const auto [kind, from, to] = read_gesture(plot);
  if (kind == Gesture::Kind::click) {
    // A cell may be a pixel wide, which is more than anyone can aim for.
    const Nanos reach = std::max(0ns, scale.length_of(em(0.15F)) - grid.step / 2);
    document.select_spike(
        {cpus_at(to, to), dragged_cells(time_at(to) - reach, time_at(to) + reach, grid.step)});
  } else if (kind != Gesture::Kind::none) {
    document.select({cpus_at(from, to), dragged_cells(time_at(from), time_at(to), grid.step)});
  }
  if (kind == Gesture::Kind::click || kind == Gesture::Kind::drop) document.follow_selection();

  if (ImGui::IsItemActive() && (io.MouseDown[1] || io.MouseDown[2])) {
    if (!ImGui::IsItemActivated())
      document.view = panned(document.view, scale.length_of(-io.MouseDelta.x), document.bounds());
  } else if (ImGui::IsItemHovered()) {
    if (io.MouseWheel != 0)
      document.view = zoomed(document.view, time_at(to), std::pow(0.7, io.MouseWheel), document.bounds());
    if (io.MouseWheelH != 0)
      document.view = panned(document.view, scale.length_of(-io.MouseWheelH * em(4)), document.bounds());
    show_cell_tooltip(document, cpus_at(to, to), grid, grid_row_of(layout.lane_at(to.y), layout),
                      time_at(to));
  }
}

}  // namespace

float LanesPanel::preferred_height(size_t cpus) {
  return em(4.4F) + (em(kTallestLane) * static_cast<float>(cpus + 1));
}

void LanesPanel::draw(Document& document, Desktop& desktop, Rect rect, WallInterval window) {
  Rect plot = draw_card(rect);
  Rect header = plot.take_top(em(2));
  plot.take_bottom(em(1.5F));
  const Rect labels = plot.take_left(em(4.2F));
  const LaneLayout layout =
      LaneLayout::fit(document.recording().cpus().size(), plot.height(), em(kTallestLane));
  plot.bottom = plot.top + std::ceil(layout.height());
  const auto lanes = document.lanes(static_cast<size_t>(std::max(plot.width(), 16.0F)));

  draw_state_legend(header);
  draw_heat_ramp(header, 1, describe_kinds(document.filter.kinds));
  header.take_left(draw_text(header, "CPUs", kText) + em(0.7F));
  header.take_right(em(1));
  draw_text(header,
            fmt::format("{}, in cells of {}", format_duration(document.view.length()),
                        lanes ? format_duration(lanes->request.step) : "…"),
            kDimText);

  texture_.draw(desktop, plot, lanes, document.view,
                [&](Image& image) { paint_lanes(image, lanes->result, document.view, layout); });
  draw_lane_labels(document, labels, layout);
  const Rect axis{plot.left, plot.bottom, plot.right, plot.bottom + em(1.5F)};
  if (window.length() < document.view.length()) {
    const TimeScale scale{document.view, plot.width()};
    const auto x_of = [&](WallTime time) {
      return axis.left + static_cast<float>(std::clamp(scale.x_of(time), 0.0, scale.width));
    };
    fill({x_of(window.start) - 1, axis.top, x_of(window.end) + 1, axis.top + em(0.2F)}, kAccent);
  }
  draw_time_axis(axis, document.view, 0ns, document.style());
  if (const auto& selection = document.selection()) outline_lanes(document, *selection, plot, layout);
  if (lanes && lanes->error.empty()) follow_mouse_on_lanes(document, plot, layout, lanes->result);
}

}  // namespace corescope
