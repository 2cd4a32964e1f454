#include "viewer/panels/subsecond_panel.h"

#include "formats/picture/heat_painting.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

void follow_mouse_on_seconds(Document& document, Rect plot, const FoldedScale& scale,
                             const std::vector<CpuId>& cpus, const HeatGrid& grid) {
  mouse_area(cpus.empty() ? "all seconds" : "chosen seconds", plot);
  const auto [kind, from, to] = read_gesture(plot);
  const WallTime time = scale.time_at(to.x, to.y);
  if (kind == Gesture::Kind::click) {
    document.select_spike({cpus, dragged_cells(time, time, grid.step)});
  } else if (kind != Gesture::Kind::none) {
    document.select({cpus, dragged_cells(scale.time_at(from.x, from.y), time, grid.step)});
  }
  if (!ImGui::IsItemHovered()) return;
  show_cell_tooltip(document, cpus, grid, 0, time);
  const float wheel = ImGui::GetIO().MouseWheel + ImGui::GetIO().MouseWheelH;
  if (wheel == 0) return;
  const Nanos distance = (wheel > 0 ? -1s : 1s) * std::max(1, scale.seconds / 8);
  const WallInterval window = panned(
      scale.span(), distance, {floor_to(document.bounds().start, 1s), ceil_to(document.bounds().end, 1s)});
  document.focus_time = window.start + (scale.seconds / 2) * 1s;
  if (window.start < document.view.start || window.end > document.view.end) {
    document.view = panned(document.view, distance, document.bounds());
  }
}

}  // namespace

int SubsecondPanel::seconds_in(float width) {
  return std::max(1, static_cast<int>((width - em(5.6F)) / em(0.27F)));
}

void SubsecondPanel::draw(Document& document, Desktop& desktop, Rect rect, const std::vector<CpuId>& cpus,
                          WallInterval window) {
  Rect plot = draw_card(rect);
  Rect header = plot.take_top(em(2));
  const Rect axis = plot.take_bottom(em(1.5F));
  const Rect labels = plot.take_left(em(4.2F));
  if (plot.width() < 1 || plot.height() < 1) return;
  const FoldedScale scale{window.start, static_cast<int>(window.length() / 1s),
                          static_cast<int>(plot.width()), static_cast<int>(plot.height())};
  const auto grid = document.subsecond(cpus, window);
  texture_.draw(desktop, plot, grid, window, [&](Image& image) {
    full_share_ = cpus.empty() ? fitted_full_share(grid->result.combined()) : 1;
    paint_folded(image, 0, 0, scale, grid->result, full_share_);
  });

  draw_heat_ramp(header, full_share_, describe_kinds(document.filter.kinds));
  header.take_left(
      draw_text(header, cpus.empty() ? "All CPUs" : describe_cpus(cpus), cpus.empty() ? kText : kAccent) +
      em(0.7F));
  if (grid)
    draw_text(header, fmt::format("a column a second, cells of {}", format_duration(grid->request.step)),
              kDimText);
  const int divisions = plot.height() > em(8) ? 4 : 2;
  for (int division = 0; division <= divisions; ++division) {
    const float y = std::round(
        plot.bottom - ((plot.height() - 1) * static_cast<float>(division) / static_cast<float>(divisions)));
    fill({plot.left - em(0.25F), y - 1, plot.left, y}, kDimText);
    const float middle =
        std::clamp(y, plot.top + em(0.3F), std::max(plot.top + em(0.3F), plot.bottom - em(0.4F)));
    draw_text({labels.left, middle, labels.right - em(0.5F), middle},
              fmt::format("{} ms", division * 1000 / divisions), kDimText, Align::right);
  }
  draw_time_axis({plot.left, axis.top, plot.right, axis.bottom}, window, 1s, document.style());

  if (const auto& selection = document.selection(); selection && selection->cpus == cpus) {
    std::vector<ImVec2> corners;
    for (const auto& [x, y] : scale.outline_of(selection->span))
      corners.emplace_back(plot.left + static_cast<float>(x), plot.top + static_cast<float>(y));
    outline_selection(corners);
  }
  if (grid && grid->error.empty()) follow_mouse_on_seconds(document, plot, scale, cpus, grid->result);
}

}  // namespace corescope
