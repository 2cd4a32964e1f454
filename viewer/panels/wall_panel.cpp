#include "viewer/panels/wall_panel.h"

#include "formats/text/quantities.h"
#include "viewer/model/wall_layout.h"
#include "viewer/panels/controls.h"
#include "viewer/panels/heat_pictures.h"

namespace corescope {
namespace {

void follow_mouse_on_wall(Document& document, Desktop& desktop, Rect plot, const WallLayout& layout,
                          const FoldedScale& scale, const Heat& heat) {
  mouse_area("wall", plot);
  const auto [kind, from, to] = read_gesture(plot);
  if (kind == Gesture::Kind::none && !ImGui::IsItemHovered()) return;
  const ImVec2 first = kind == Gesture::Kind::none ? to : from;
  const size_t tile = layout.tile_at(static_cast<int>(first.x), static_cast<int>(first.y));
  if (tile >= document.lane_order().cpus.size()) return;
  const CpuId cpu = document.lane_order().cpus[tile];
  const auto time_at = [&](ImVec2 point) {
    return scale.time_at(point.x - static_cast<float>(layout.left_of(tile)),
                         point.y - static_cast<float>(layout.top_of(tile)));
  };
  if (kind == Gesture::Kind::click)
    document.select_around({{cpu}, dragged_cells(time_at(to), time_at(to), heat.grid().step)});
  select_dragged(document, kind, {{cpu}, dragged_cells(time_at(first), time_at(to), heat.grid().step)});
  if (ImGui::IsItemClicked(ImGuiMouseButton_Right)) {
    document.chosen_cpu = cpu;
    desktop.trigger(Shortcut::pin);
  }
  show_cell_tooltip(document, heat, cpu, time_at(to), "Right click to pin it");
  scroll_seconds(document, scale);
}

}  // namespace

void WallPanel::draw(Document& document, Desktop& desktop, Rect rect) {
  Rect plot = draw_card(rect);
  Rect header = take_panel_header(plot, Panel::cpus, document.options.filling);
  plot.take_bottom(em(0.2F));
  const std::vector<CpuId>& cpus = document.lane_order().cpus;
  const WallLayout layout =
      WallLayout::fit(cpus.size(), static_cast<int>(plot.width()), static_cast<int>(plot.height()));
  const int gap = layout.tile_height > 30 ? 3 : 1;
  const int width = std::max(1, layout.tile_width - gap);
  const int height = std::max(1, layout.tile_height - gap);
  const WallInterval window =
      subsecond_window(document.view, document.focus_time, std::clamp(width / 2, 1, 60));
  const FoldedScale scale{window.start, static_cast<int>(window.length() / 1s), width, height};
  const Heat heat = document.seconds({}, window, round_step(Nanos(1s) / height));

  if (draw_button("Lanes", header.take_right(em(4)).grown(0, -em(0.25F)))) desktop.trigger(Shortcut::wall);
  header.take_right(em(1));
  draw_heat_ramp(header, 1, layer_text(document, heat));
  header.take_left(draw_text(header, "Every CPU", theme().text) + em(0.7F));
  draw_text(header,
            fmt::format("{} from {}, a column a second; the wheel scrolls", format_duration(window.length()),
                        document.style().time_of_day(window.start, 0)),
            theme().dim);

  texture_.draw(desktop, plot, {heat, window, cpus}, [&](Image& image) {
    for (size_t tile = 0; tile < cpus.size() && layout.left_of(tile) + width <= image.width(); ++tile)
      paint_seconds(image, layout.left_of(tile), layout.top_of(tile), scale, heat, cpus[tile], 1);
  });
  for (size_t tile = 0; tile < cpus.size(); ++tile) {
    const ImVec2 corner{plot.left + static_cast<float>(layout.left_of(tile)),
                        plot.top + static_cast<float>(layout.top_of(tile))};
    outline_in_seconds(document, corner, scale, cpus[tile]);
    if (static_cast<float>(height) < em(1.6F)) continue;
    const bool is_pinned = std::ranges::binary_search(document.options.pinned, cpus[tile]);
    const std::string label = format_cpu_list({&cpus[tile], 1});
    const Rect tag{corner.x, corner.y, corner.x + width_of(label) + em(0.25F), corner.y + em(1)};
    fill(tag, is_pinned ? kAccent : faded(kBackground, 0.7F));
    draw_text(tag, label, is_pinned ? kBackground : kText, Align::centre);
  }
  if (heat.is_usable()) follow_mouse_on_wall(document, desktop, plot, layout, scale, heat);
}

}  // namespace corescope
