#include "viewer/panels/heat_widgets.h"

#include <ranges>

#include "formats/picture/heat_painting.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

std::string describe_cell(const GridJob::Answer& answer, const HeatCell& cell) {
  const HeatLayer layer = answer.request.layer;
  switch (cell.state) {
    case CellState::no_ticks: return "No ticks came: the CPU was stolen, or had interrupts off";
    case CellState::lost: return "The samples were lost";
    case CellState::not_recorded: return "Not recorded";
    case CellState::measured: break;
  }
  if (const Query& query = answer.request.question.query; layer == HeatLayer::samples && query.wants_waits())
    return fmt::format("{:.3g} threads {}, on average", cell.share * answer.result.full_value,
                       describe_state(query));
  const std::string value = format_count(std::llround(cell.share * answer.result.full_value));
  if (layer == HeatLayer::interrupts) return value + " interrupts a second";
  if (layer == HeatLayer::frequency) return value + " MHz";
  std::string text = fmt::format("{:.3g}% {}", cell.share * 100,
                                 describe_layer(layer, answer.request.question.query, answer.result));
  if (layer == HeatLayer::samples && !answer.request.question.query.event.empty())
    text += ", " + counted(cell.samples, "sample");
  return text + (cell.has_peak ? "; full for a moment" : "") +
         (cell.has_loss ? "; some samples were lost" : "");
}

const HeatCell* cell_at(const HeatGrid& grid, std::optional<CpuId> cpu, WallTime time) {
  const auto row = row_in(grid, cpu);
  return row && grid.span().contains(time) ? &grid.row(*row)[grid.column_at(time)] : nullptr;
}

}  // namespace

void HeatTexture::draw(Desktop& desktop, Rect rect, const HeatContent& content,
                       const std::function<void(Image&)>& paint) {
  const auto width =
      static_cast<int>(rect.width() / (stretches_ ? std::ceil(rect.width() / kWidestPicture) : 1));
  const auto height = static_cast<int>(rect.height());
  if (width < 1 || height < 1) return;
  if (!content.heat.is_usable()) {
    draw_text(rect, content.heat.base ? printable(content.heat.base->error) : "reading…", theme().dim,
              Align::centre);
    return;
  }
  const bool is_resized = width != image_.width() || height != image_.height();
  if (is_resized || content != content_ || panel_ != theme().panel) {
    panel_ = theme().panel;
    if (is_resized) {
      image_ = Image(width, height, panel_);
    } else {
      image_.fill(image_.box(), panel_);
    }
    paint(image_);
    texture_ = desktop.upload(picture_, image_);
    content_ = content;
  }
  ImGui::GetWindowDrawList()->AddImage(
      texture_, rect.min(), {rect.left + std::floor(rect.width()), rect.top + static_cast<float>(height)});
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

void select_dragged(Document& document, Gesture::Kind kind, Selection selection) {
  if (kind == Gesture::Kind::drag) {
    document.try_selection(std::move(selection));
  } else if (kind == Gesture::Kind::drop) {
    document.select(std::move(selection));
  }
}

bool pan_and_zoom(Document& document, const TimeScale& scale, float x) {
  const ImGuiIO& io = ImGui::GetIO();
  if (ImGui::IsItemActive() && (io.MouseDown[1] || io.MouseDown[2])) {
    if (!ImGui::IsItemActivated()) document.drag_view(scale.length_of(-io.MouseDelta.x));
    return false;
  }
  if (!ImGui::IsItemHovered()) return true;
  if (io.MouseWheel != 0)
    document.zoom(TimeScale{document.view, scale.width}.time_at(x), std::pow(0.7, io.MouseWheel));
  if (io.MouseWheelH != 0)
    document.view = panned(document.view, scale.length_of(-io.MouseWheelH * em(4)), document.bounds());
  return true;
}

std::string layer_text(const Document& document, const Heat& heat) {
  return heat.is_usable()
             ? describe_layer(heat.base->request.layer, heat.base->request.question.query, heat.grid())
             : describe_layer(document.options.layer, document.filter, {});
}

void show_cell_tooltip(const Document& document, const Heat& heat, std::optional<CpuId> cpu, WallTime time,
                       const std::string& hint) {
  const HeatGrid& grid = heat.grid();
  const HeatCell* const cell = cell_at(grid, cpu, time);
  if (cell == nullptr) return;
  std::string details = describe_cell(*heat.base, *cell);
  if (const HeatCell* const found = heat.matches ? cell_at(heat.matches->result, cpu, time) : nullptr)
    details += fmt::format("\nThe search finds {}",
                           counted(found->samples, document.filter.wants_waits() ? "wait" : "sample"));
  show_tooltip(fmt::format("{} at {}, for {}", cpu ? cpu_label(*cpu) : "All CPUs",
                           document.style().time_of_day(floor_to(time, grid.step), grid.step < 1s ? 3 : 0),
                           format_duration(grid.step)),
               hint.empty() ? details : details + "\n" + hint);
}

void draw_state_legend(Rect& rect, std::span<const LegendEntry> entries) {
  for (const LegendEntry& entry : entries | std::views::reverse) {
    const std::optional<Rect> place = take_legend_entry(rect, entry.label);
    if (!place) break;
    const auto side = static_cast<int>(place->width());
    const ImVec2 corner = place->min();
    Image swatch(side, side, theme().panel);
    paint_cell(swatch, swatch.box(), entry.cell);
    fill(place->grown(1, 1), theme().line);
    for (int y = 0; y < side; ++y) {
      for (int x = 0, end = 1; x < side; x = end++) {
        while (end < side && swatch.row(y)[end] == swatch.row(y)[x]) ++end;
        const float top = corner.y + static_cast<float>(y);
        fill({corner.x + static_cast<float>(x), top, corner.x + static_cast<float>(end), top + 1},
             swatch.row(y)[x]);
      }
    }
  }
}

void outline_in_seconds(const Document& document, ImVec2 corner, const FoldedScale& scale,
                        std::optional<CpuId> cpu) {
  const auto& selection = document.selection();
  if (!selection || (cpu ? !std::ranges::binary_search(selection->cpus, *cpu) : !selection->cpus.empty()))
    return;
  std::vector<ImVec2> corners;
  for (const auto& [x, y] :
       scale.outline_of(document.playback() ? document.playback()->window() : selection->span))
    corners.emplace_back(corner.x + static_cast<float>(x), corner.y + static_cast<float>(y));
  outline_selection(corners);
}

void scroll_seconds(Document& document, const FoldedScale& scale) {
  const float wheel = ImGui::GetIO().MouseWheel + ImGui::GetIO().MouseWheelH;
  if (wheel == 0) return;
  const Nanos distance = (wheel > 0 ? -1s : 1s) * std::max(1, scale.seconds / 8);
  const WallInterval window = panned(
      scale.span(), distance, {floor_to(document.bounds().start, 1s), ceil_to(document.bounds().end, 1s)});
  document.focus_time = window.start + (scale.seconds / 2) * 1s;
  if (window.start < document.view.start || window.end > document.view.end)
    document.view = panned(document.view, distance, document.bounds());
}

}  // namespace corescope
