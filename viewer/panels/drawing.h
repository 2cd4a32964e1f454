#pragma once

#include <imgui.h>

#include <bit>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "formats/picture/heat_layout.h"
#include "formats/text/time_style.h"
#include "viewer/panels/theme.h"

// The few marks that the panels are made of. None of them reads text as a format or a label, so a name
// with "%" or "##" in it stays as it is.

namespace corescope {

inline ImU32 packed(Colour colour) { return std::bit_cast<ImU32>(colour); }
inline Colour faded(Colour colour, float opacity) {
  return {colour.red, colour.green, colour.blue, static_cast<uint8_t>(opacity * 255)};
}

/// Lengths are in font heights, so that the layout follows the screen's scale. Whole pixels.
inline float em(float count) { return std::round(count * ImGui::GetFontSize()); }

struct Rect {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;

  float width() const { return right - left; }
  float height() const { return bottom - top; }
  float middle() const { return (top + bottom) / 2; }
  ImVec2 min() const { return {left, top}; }
  ImVec2 max() const { return {right, bottom}; }
  bool contains(ImVec2 point) const {
    return point.x >= left && point.x < right && point.y >= top && point.y < bottom;
  }
  Rect grown(float x, float y) const { return {left - x, top - y, right + x, bottom + y}; }

  /// Each cuts a strip off this one, and returns the strip.
  Rect take_top(float size) { return {left, std::exchange(top, top + size), right, top}; }
  Rect take_bottom(float size) { return {left, bottom - size, right, std::exchange(bottom, bottom - size)}; }
  Rect take_left(float size) { return {std::exchange(left, left + size), top, left, bottom}; }
  Rect take_right(float size) { return {right - size, top, std::exchange(right, right - size), bottom}; }
};

enum class Align : uint8_t { left, centre, right };

float width_of(std::string_view text);

void fill(Rect rect, Colour colour, float rounding = 0);
/// `corners` go clockwise around a convex shape.
void fill_shape(std::initializer_list<ImVec2> corners, Colour colour);
void fill_dot(ImVec2 centre, float radius, Colour colour);
void draw_line(std::initializer_list<ImVec2> points, Colour colour, float thickness);
void outline(Rect rect, Colour colour);
/// Slanted lines, for a time of which nothing is known.
void hatch(Rect rect, Colour colour);

/// While it exists, nothing is drawn outside the rectangle.
class Clip {
 public:
  explicit Clip(Rect rect);
  Clip(const Clip&) = delete;
  ~Clip();
};

/// One line, cut with an ellipsis where it does not fit. Returns its width.
float draw_text(Rect rect, std::string_view text, Colour colour, Align align = Align::left);

/// Wraps it, and takes its room off the top.
void draw_paragraph(Rect& room, std::string_view text, Colour colour);
/// A line, and a title below it. Both take their room off the top.
void draw_section_title(Rect& room, std::string_view title, std::string_view column = {});
/// Draws a panel's background, and returns the room inside it.
Rect draw_card(Rect rect);

/// Stands out on any colour of the heat scale.
void outline_selection(const std::vector<ImVec2>& corners);
void outline_selection(Rect rect);

void draw_time_axis(Rect rect, WallInterval span, Nanos shortest_step, const TimeStyle& style);

/// The colour scale, ending at the right of `rect`, from which it takes its room. With too little room, it is
/// only the words for its hot end.
float heat_ramp_width(float full_share, const std::string& layer);
void draw_heat_ramp(Rect& rect, float full_share, const std::string& layer);

/// Draws the label at the right of `line`, and returns the place for its swatch. Empty, with nothing drawn,
/// if the line has no room for both.
std::optional<Rect> take_legend_entry(Rect& line, std::string_view label);

/// An invisible item that takes the mouse, so that ImGui's hover and drag calls refer to `rect`.
void mouse_area(const char* id, Rect rect);

/// A label that starts with "#" is not drawn.
bool draw_button(const char* label, Rect rect, bool lit = false);

/// The first line bright and the others dim. Long text is wrapped and then cut.
void show_tooltip(const std::string& heading, const std::string& details = {});

}  // namespace corescope
