#include "viewer/panels/controls.h"

#include <fmt/format.h>
#include <imgui_internal.h>

#include "formats/text/printable.h"
#include "viewer/panels/imgui_setup.h"

namespace corescope {

bool draw_field(const char* id, const char* hint, Rect rect, std::string& text, bool take_focus) {
  constexpr size_t kRoomToType = 4096;
  ImGui::SetCursorScreenPos({rect.left, std::round(rect.middle() - (ImGui::GetFrameHeight() / 2))});
  ImGui::SetNextItemWidth(rect.width());
  if (take_focus) ImGui::SetKeyboardFocusHere();
  std::string buffer = text;
  buffer.resize(text.size() + kRoomToType);
  if (ImGui::InputTextWithHint(id, hint, buffer.data(), buffer.size(), ImGuiInputTextFlags_AutoSelectAll))
    text = buffer.substr(0, buffer.find('\0'));
  return ImGui::IsItemDeactivated() && is_enter_down();
}

void draw_icon(Icon icon, Rect rect, Colour colour) {
  ImDrawList& list = *ImGui::GetWindowDrawList();
  const auto at = [&](float x, float y) {
    return ImVec2{std::round((rect.left + rect.right) / 2) + (x * em(0.33F)),
                  std::round(rect.middle()) + (y * em(0.33F))};
  };
  const auto stroke = [&](std::initializer_list<ImVec2> points) {
    draw_line(points, colour, ImGui::GetFontSize() / 9);
  };
  const float side = icon == Icon::back || icon == Icon::step_back ? -1 : 1;
  switch (icon) {
    case Icon::back:
    case Icon::forward: stroke({at(-side / 2, -1), at(side / 2, 0), at(-side / 2, 1)}); break;
    case Icon::down: stroke({at(-0.7F, -0.35F), at(0, 0.35F), at(0.7F, -0.35F)}); break;
    case Icon::right: stroke({at(-0.35F, -0.7F), at(0.35F, 0), at(-0.35F, 0.7F)}); break;
    case Icon::pin:
      fill_dot(at(0, -0.5F), em(0.22F), colour);
      stroke({at(0, 0), at(0, 1.2F)});
      break;
    case Icon::grow:
    case Icon::shrink:
      for (const float way : {-1.0F, 1.0F}) {
        const auto [corner, end] =
            icon == Icon::grow ? std::pair(way, way / 5) : std::pair(way / 4, way * 1.1F);
        stroke({at(end, -corner), at(corner, -corner), at(corner, -end)});
      }
      break;
    case Icon::play: list.AddTriangleFilled(at(-0.7F, -1), at(1, 0), at(-0.7F, 1), packed(colour)); break;
    case Icon::pause:
      for (const float left : {-0.8F, 0.2F})
        list.AddRectFilled(at(left, -1), at(left + 0.6F, 1), packed(colour));
      break;
    case Icon::step_back:
    case Icon::step_on:
      list.AddTriangleFilled(at(-0.8F * side, -side), at(0.6F * side, 0), at(-0.8F * side, side),
                             packed(colour));
      stroke({at(0.8F * side, -1), at(0.8F * side, 1)});
      break;
    case Icon::close:
      for (const float y : {-0.7F, 0.7F}) stroke({at(-0.7F, y), at(0.7F, -y)});
      break;
  }
}

bool draw_icon_button(Icon icon, Rect rect, const char* tooltip, bool enabled) {
  ImGui::PushID(tooltip);
  const bool clicked = draw_button("#icon", rect);
  ImGui::PopID();
  draw_icon(icon, rect, enabled ? theme().text : mix(theme().line, theme().dim, 0.4F));
  if (ImGui::IsItemHovered()) show_tooltip(tooltip);
  return clicked && enabled;
}

bool take_button(Rect& line, const char* label, bool lit) {
  const float width = width_of(label) + em(1);
  return width <= line.width() && draw_button(label, line.take_left(width).grown(-1, -em(0.1F)), lit);
}

Rect take_panel_header(Rect& room, Panel panel, std::optional<Panel>& filling) {
  Rect header = room.take_top(em(2));
  ImGui::PushID(static_cast<int>(panel));
  if (draw_icon_button(filling ? Icon::shrink : Icon::grow, header.take_right(em(1.6F)).grown(0, -em(0.25F)),
                       filling ? "Show all panels (Esc)" : "Let this panel fill the window"))
    filling = filling ? std::nullopt : std::optional(panel);
  ImGui::PopID();
  header.take_right(em(0.4F));
  return header;
}

bool is_right_click() {
  const float slack = em(0.25F);
  return ImGui::IsItemHovered() && ImGui::IsMouseReleased(ImGuiMouseButton_Right) &&
         ImGui::GetIO().MouseDragMaxDistanceSqr[ImGuiMouseButton_Right] <= slack * slack;
}

bool begin_menu(const char* id, const char* label, Rect rect, bool lit) {
  if (draw_button(id, rect, lit)) ImGui::OpenPopup(id);
  Rect face = rect.grown(-em(0.3F), 0);
  const Colour colour = lit ? theme().background : theme().text;
  draw_icon(Icon::down, face.take_right(em(0.9F)), colour);
  draw_text(face, label, colour, Align::centre);
  // One at the right edge of the window opens to the left.
  const bool is_at_right = rect.left > ImGui::GetIO().DisplaySize.x * 0.6F;
  ImGui::SetNextWindowPos({is_at_right ? rect.right : rect.left, rect.bottom + 2}, 0,
                          {is_at_right ? 1.0F : 0.0F, 0});
  return ImGui::BeginPopup(id);
}

void menu_item(Desktop& desktop, const char* label, const char* keys, Shortcut shortcut, bool checked) {
  if (ImGui::MenuItem(label, keys, checked)) desktop.trigger(shortcut);
}

bool named_menu_item(std::string_view words, std::string_view name, bool checked) {
  constexpr size_t kLongestName = 60;
  const std::string text =
      fmt::format("{}{}{}", words, words.empty() ? "" : " ", shortened(name, kLongestName));
  const ImVec2 corner = ImGui::GetCursorScreenPos();
  // Dear ImGui would cut a label at "##", so the item has only blanks of the same width.
  const std::string blanks(static_cast<size_t>(width_of(text) / ImGui::GetFont()->GetCharAdvance(' ')) + 1,
                           ' ');
  ImGui::PushID(text.c_str());
  const bool is_chosen = ImGui::MenuItem(blanks.c_str(), nullptr, checked);
  ImGui::PopID();
  draw_text({corner.x, corner.y, corner.x + width_of(text), corner.y + ImGui::GetFontSize()}, text,
            theme().text);
  return is_chosen;
}

bool close_menus() {
  if (!ImGui::IsPopupOpen("", ImGuiPopupFlags_AnyPopup)) return false;
  ImGui::ClosePopupToLevel(0, /*restore_focus_to_window_under_popup=*/true);
  return true;
}

void draw_scroll_bar(Rect rect, double& scroll, double in_sight, double total) {
  if (total <= in_sight) return;
  mouse_area("scroll bar", rect);
  const float length =
      std::min(rect.height(), std::max(em(1.5F), rect.height() * static_cast<float>(in_sight / total)));
  const double for_a_pixel = (total - in_sight) / std::max(1.0F, rect.height() - length);
  const float top = rect.top + static_cast<float>(scroll / for_a_pixel);
  const float pointer = ImGui::GetIO().MousePos.y;
  if (ImGui::IsItemActivated() && (pointer < top || pointer > top + length))
    scroll = (pointer - rect.top - (length / 2)) * for_a_pixel;
  if (ImGui::IsItemActive() && !ImGui::IsItemActivated()) scroll += ImGui::GetIO().MouseDelta.y * for_a_pixel;
  fill(Rect{rect.left, top, rect.right, std::min(rect.bottom, top + length)}.grown(-em(0.1F), 0),
       ImGui::IsItemHovered() || ImGui::IsItemActive() ? theme().dim : mix(theme().line, theme().dim, 0.5F),
       rect.width() / 2);
}

void scroll_next_rows_to(float top) { ImGui::SetNextWindowScroll({0, top}); }

void draw_rows(const char* id, Rect rect, size_t count, float row_height,
               const std::function<void(size_t, Rect)>& draw_row, std::optional<size_t> reveal) {
  if (rect.width() < 1 || rect.height() < 1) return;
  ImGui::SetCursorScreenPos(rect.min());
  ImGui::SetNextWindowContentSize({0, row_height * static_cast<float>(count)});
  // The scroll bar goes in the card's margin, so the rows keep their width with or without one.
  if (ImGui::BeginChild(id, {rect.width() + em(0.6F), rect.height()})) {
    const float scroll = ImGui::GetScrollY();
    if (const float top = row_height * static_cast<float>(reveal.value_or(0)); reveal)
      ImGui::SetScrollY(std::min(top, std::max(scroll, top + row_height - rect.height())));
    for (auto row = static_cast<size_t>(scroll / row_height); row < count; ++row) {
      const float top = rect.top + (row_height * static_cast<float>(row)) - scroll;
      if (top > rect.bottom) break;
      const Rect line{rect.left, top, rect.right, top + row_height};
      ImGui::PushID(static_cast<int>(row));
      mouse_area("row", line);
      if (ImGui::IsItemHovered()) fill(line, faded(theme().line, 0.6F), 2);
      draw_row(row, line);
      ImGui::PopID();
    }
  }
  ImGui::EndChild();
}

Rect draw_share(Rect row, double percent, Colour colour) {
  fill({row.left, row.top + 1, row.left + std::max(2.0F, row.width() * static_cast<float>(percent / 100)),
        row.bottom - 1},
       faded(colour, 0.28F), 2);
  row = row.grown(-em(0.35F), 0);
  draw_text(row.take_right(em(3.3F)), fmt::format("{:.1f}%", percent), theme().text, Align::right);
  return row;
}

void draw_progress(Rect rect, double share) {
  fill(rect, theme().line, rect.height() / 2);
  fill(rect.take_left(rect.width() * static_cast<float>(std::min(share, 1.0))), theme().accent,
       rect.height() / 2);
}

bool draw_overlay(const char* id, float width, float height, const std::function<void(Rect)>& draw) {
  const ImVec2 size = ImGui::GetIO().DisplaySize;
  ImGui::SetNextWindowPos({0, 0});
  ImGui::SetNextWindowSize(size);
  ImGui::Begin(id, nullptr,
               ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoMove | ImGuiWindowFlags_NoScrollWithMouse |
                   ImGuiWindowFlags_NoBackground);
  ImGui::PushClipRect({0, 0}, size, false);
  fill({0, 0, size.x, size.y}, faded(kBackground, 0.65F));
  const ImVec2 margin{std::round(std::max(em(1), size.x - width) / 2),
                      std::round(std::max(em(1), size.y - height) / 2)};
  const Rect card{margin.x, margin.y, size.x - margin.x, size.y - margin.y};
  fill(card.grown(1, 1), theme().line, em(0.4F));
  draw(draw_card(card).grown(-em(0.5F), -em(0.5F)));
  ImGui::PopClipRect();
  ImGui::End();
  return ImGui::IsMouseClicked(ImGuiMouseButton_Left) && !card.contains(ImGui::GetIO().MousePos);
}

}  // namespace corescope
