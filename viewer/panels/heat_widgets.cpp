#include "viewer/panels/heat_widgets.h"

#include <ranges>

#include "formats/picture/heat_painting.h"
#include "formats/text/quantities.h"

namespace corescope {

void HeatTexture::draw(Desktop& desktop, Rect rect, const std::shared_ptr<const GridJob::Answer>& grid,
                       WallInterval view, const std::function<void(Image&)>& paint) {
  const std::pair size(static_cast<int>(rect.width()), static_cast<int>(rect.height()));
  if (!grid || size.first < 1 || size.second < 1) return;
  if (!grid->error.empty()) {
    draw_text(rect, grid->error, kText, Align::centre);
    return;
  }
  if (grid != grid_ || view != view_ || size != size_) {
    Image image(size.first, size.second, kPanel);
    paint(image);
    texture_ = desktop.upload(texture_, image);
    grid_ = grid;
    view_ = view;
    size_ = size;
  }
  ImGui::GetWindowDrawList()->AddImage(
      texture_, rect.min(),
      {rect.left + static_cast<float>(size.first), rect.top + static_cast<float>(size.second)});
}

Gesture read_gesture(Rect area) {
  const ImGuiIO& io = ImGui::GetIO();
  Gesture gesture{Gesture::Kind::none,
                  {io.MouseClickedPos[0].x - area.left, io.MouseClickedPos[0].y - area.top},
                  {io.MousePos.x - area.left, io.MousePos.y - area.top}};
  if (!ImGui::IsMousePosValid()) return gesture;
  const float slack = em(0.25F);
  const bool moved = io.MouseDragMaxDistanceSqr[0] > slack * slack ||
                     std::hypot(gesture.to.x - gesture.from.x, gesture.to.y - gesture.from.y) > slack;
  if (ImGui::IsItemActive() && io.MouseDown[0] && moved) gesture.kind = Gesture::Kind::drag;
  if (ImGui::IsItemDeactivated() && ImGui::IsMouseReleased(0))
    gesture.kind = moved ? Gesture::Kind::drop : Gesture::Kind::click;
  return gesture;
}

void show_cell_tooltip(const Document& document, const std::vector<CpuId>& cpus, const HeatGrid& grid,
                       size_t row, WallTime time) {
  if (!grid.span().contains(time)) return;
  const size_t column = grid.column_at(time);
  const HeatCell& cell = grid.row(row)[column];
  std::string details;
  switch (cell.state) {
    case CellState::measured:
      details = fmt::format("{:.3g}% {}, {}{}", cell.share * 100, describe_kinds(document.filter.kinds),
                            counted(cell.samples, "sample"), cell.has_loss ? "; some samples were lost" : "");
      break;
    case CellState::no_ticks: details = "No ticks came: the CPU was stolen, or had interrupts off"; break;
    case CellState::lost: details = "The samples were lost"; break;
    case CellState::not_recorded: details = "Not recorded"; break;
  }
  show_tooltip(fmt::format("{} at {}, for {}", describe_cpus(cpus),
                           document.style().time_of_day(grid.time_of(column), grid.step < 1s ? 3 : 0),
                           format_duration(grid.step)),
               details);
}

void draw_state_legend(Rect& rect) {
  for (const LegendEntry& entry : kHeatLegend | std::views::reverse) {
    draw_text(rect.take_right(width_of(entry.label)), entry.label, kDimText);
    const Rect room = rect.take_right(em(2.1F));
    const auto side = static_cast<int>(em(0.8F));
    const ImVec2 corner{room.left + em(1), std::round(room.middle() - em(0.4F))};
    Image swatch(side, side, kPanel);
    paint_cell(swatch, swatch.box(), entry.cell);
    fill(Rect{corner.x, corner.y, corner.x + em(0.8F), corner.y + em(0.8F)}.grown(1, 1), kLine);
    for (int pixel = 0; pixel < side * side; ++pixel) {
      const auto [y, x] = std::div(pixel, side);
      const ImVec2 at{corner.x + static_cast<float>(x), corner.y + static_cast<float>(y)};
      fill({at.x, at.y, at.x + 1, at.y + 1}, swatch.pixels()[pixel]);
    }
  }
}

}  // namespace corescope
