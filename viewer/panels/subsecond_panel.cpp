#include "viewer/panels/subsecond_panel.h"

#include "formats/text/quantities.h"
#include "viewer/panels/controls.h"
#include "viewer/panels/heat_pictures.h"

namespace corescope {
namespace {

std::vector<CpuId> compared_cpus(const Document& document) {
  std::vector<CpuId> cpus = document.options.pinned;
  if (const auto place = std::ranges::lower_bound(cpus, document.chosen_cpu);
      place == cpus.end() || *place != document.chosen_cpu)
    cpus.insert(place, document.chosen_cpu);
  return cpus;
}

/// Without the card's margins and the labels at its left.
float plot_width(const Document& document, float width) {
  const auto plots = static_cast<float>(compared_cpus(document).size() + 1);
  return std::floor((width - em(5.6F) - (em(1) * (plots - 1))) / plots);
}

void follow_mouse_on_seconds(Document& document, Rect plot, const FoldedScale& scale,
                             std::optional<CpuId> cpu, const Heat& heat) {
  mouse_area("seconds", plot);
  const auto [kind, from, to] = read_gesture(plot);
  const std::vector<CpuId> cpus = cpu ? std::vector{*cpu} : std::vector<CpuId>();
  const WallTime time = scale.time_at(to.x, to.y);
  if (kind == Gesture::Kind::click) {
    document.select_around({cpus, dragged_cells(time, time, heat.grid().step)});
  } else if (kind != Gesture::Kind::none) {
    select_dragged(document, kind,
                   {cpus, dragged_cells(scale.time_at(from.x, from.y), time, heat.grid().step)});
  }
  if (!ImGui::IsItemHovered()) return;
  show_cell_tooltip(document, heat, cpu, time);
  scroll_seconds(document, scale);
}

void draw_millisecond_labels(Rect labels) {
  const int divisions = labels.height() > em(8) ? 4 : 2;
  for (int division = 0; division <= divisions; ++division) {
    const float y = std::round(labels.bottom - ((labels.height() - 1) * static_cast<float>(division) /
                                                static_cast<float>(divisions)));
    fill({labels.right - em(0.25F), y - 1, labels.right, y}, theme().dim);
    const float middle =
        std::clamp(y, labels.top + em(0.3F), std::max(labels.top + em(0.3F), labels.bottom - em(0.4F)));
    draw_text({labels.left, middle, labels.right - em(0.5F), middle},
              fmt::format("{} ms", division * 1000 / divisions), theme().dim, Align::right);
  }
}

void draw_cpu_header(Document& document, Desktop& desktop, Rect header, CpuId cpu, const Heat& heat) {
  const bool is_pinned = std::ranges::binary_search(document.options.pinned, cpu);
  if (draw_button("Pin", header.take_right(em(2.6F)).grown(0, -em(0.3F)), is_pinned)) {
    if (is_pinned) document.toggle_pin(cpu);
    if (!is_pinned) desktop.trigger(Shortcut::pin);
  }
  if (ImGui::IsItemHovered()) show_tooltip("Keep this CPU here, to compare it with others (P)");
  header.take_left(
      draw_text(header, cpu_label(cpu), cpu == document.chosen_cpu ? theme().accent : theme().text) +
      em(0.7F));
  if (!heat.base) return;
  const std::string text =
      fmt::format("a column a second, cells of {}", format_duration(heat.base->request.step));
  if (width_of(text) <= header.width()) draw_text(header, text, theme().dim);
}

}  // namespace

SubsecondPanel::SubsecondPanel() {
  for (size_t place = 0; place < kMostPinned + 2; ++place)
    textures_.emplace_back(index_of(HeatPictureId::combined) + place);
}

WallInterval SubsecondPanel::window_in(const Document& document, float width) {
  return subsecond_window(document.view, document.focus_time,
                          static_cast<int>(plot_width(document, width) / em(0.27F)));
}

void SubsecondPanel::draw(Document& document, Desktop& desktop, Rect rect) {
  const WallInterval window = window_in(document, rect.width());
  const float width = plot_width(document, rect.width());
  Rect room = draw_card(rect);
  const Rect labels = room.take_left(em(4.2F));
  const Rect rows{labels.left, labels.top + em(2), labels.right, labels.bottom - em(1.5F)};
  if (width < 1 || rows.height() < 1) return;
  draw_millisecond_labels(rows);
  const FoldedScale scale{window.start, static_cast<int>(window.length() / 1s), static_cast<int>(width),
                          static_cast<int>(rows.height())};

  const std::vector<CpuId> cpus = compared_cpus(document);
  const Heat each = document.seconds(cpus, window);
  const Heat combined = document.combined_seconds(window);
  for (size_t place = 0; place <= cpus.size(); ++place) {
    const std::optional<CpuId> cpu = place < cpus.size() ? std::optional(cpus[place]) : std::nullopt;
    const Heat& heat = cpu ? each : combined;
    Rect plot = room.take_left(width);
    room.take_left(em(1));
    Rect header =
        cpu ? plot.take_top(em(2)) : take_panel_header(plot, Panel::seconds, document.options.filling);
    ImGui::PushID(cpu ? static_cast<int>(*cpu) : -1);
    draw_time_axis(plot.take_bottom(em(1.5F)), window, 1s, document.style());
    textures_[cpu ? place + 1 : 0].draw(
        desktop, plot, {heat, window, cpu ? cpus : std::vector<CpuId>()}, [&](Image& image) {
          if (!cpu) combined_full_share_ = fitted_full_share(heat.grid().combined());
          paint_seconds(image, 0, 0, scale, heat, cpu, cpu ? 1 : combined_full_share_);
        });
    if (cpu) {
      draw_cpu_header(document, desktop, header, *cpu, heat);
    } else {
      const std::string layer = layer_text(document, heat);
      header.take_left(draw_text(header, "All CPUs", theme().text) + em(0.5F));
      draw_heat_ramp(header, combined_full_share_, layer);
    }
    outline_in_seconds(document, plot.min(), scale, cpu);
    if (heat.is_usable()) follow_mouse_on_seconds(document, plot, scale, cpu, heat);
    ImGui::PopID();
  }
}

}  // namespace corescope
