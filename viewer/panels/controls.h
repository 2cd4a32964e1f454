// Fields, lists, menus and overlays.
#pragma once

#include <functional>
#include <optional>

#include "viewer/model/view_options.h"
#include "viewer/panels/desktop.h"
#include "viewer/panels/drawing.h"

namespace corescope {

/// True when Enter is pressed in it.
bool draw_field(const char* id, const char* hint, Rect rect, std::string& text, bool take_focus);

enum class Icon : uint8_t {
  back,
  forward,
  play,
  pause,
  step_back,
  step_on,
  close,
  down,
  right,
  pin,
  grow,
  shrink
};
void draw_icon(Icon icon, Rect rect, Colour colour);
bool draw_icon_button(Icon icon, Rect rect, const char* tooltip, bool enabled = true);
/// A button as wide as its label, off the left of `line`.
bool take_button(Rect& line, const char* label, bool lit = false);
/// Takes a panel's header off the top, and draws the button that lets the panel fill the window. Returns the
/// rest of the header.
Rect take_panel_header(Rect& room, Panel panel, std::optional<Panel>& filling);
/// The right button was let go on the latest mouse area, with no drag.
bool is_right_click();

/// A button that opens a menu below it. If true, add the items and call `ImGui::EndPopup`.
bool begin_menu(const char* id, const char* label, Rect rect, bool lit = false);
void menu_item(Desktop& desktop, const char* label, const char* keys, Shortcut shortcut,
               bool checked = false);
/// An item that ends in a user's text, which stays text.
bool named_menu_item(std::string_view words, std::string_view name, bool checked = false);
/// False if none was open.
bool close_menus();

/// For rows that no list holds. `scroll` is the first of `total` that is in sight.
void draw_scroll_bar(Rect rect, double& scroll, double in_sight, double total);
void scroll_next_rows_to(float top);
/// A list that scrolls, and draws only the rows in sight. Each is the latest mouse area when `draw_row` gets
/// it.
void draw_rows(const char* id, Rect rect, size_t count, float row_height,
               const std::function<void(size_t, Rect)>& draw_row, std::optional<size_t> reveal = {});
/// A share as a bar behind a row, with its percentage at the right. Returns the room for the name.
Rect draw_share(Rect row, double percent, Colour colour);
void draw_progress(Rect rect, double share);

/// Covers the window, and calls `draw` with the room of a card in its middle. True after a click beside the
/// card.
bool draw_overlay(const char* id, float width, float height, const std::function<void(Rect)>& draw);

}  // namespace corescope
