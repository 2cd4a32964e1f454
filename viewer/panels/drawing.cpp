#include "viewer/panels/drawing.h"

#include <fmt/core.h>

#include <tuple>

#include "formats/picture/heat_painting.h"
#include "formats/text/printable.h"
#include "viewer/panels/drawing_copy.h"

namespace corescope {
namespace {

/// The start of `text` that fits in `room`, and its width. It looks no further, however long the text.
std::pair<std::string_view, float> fitting_start(std::string_view text, float room) {
  const char* end = text.data();
  if (text.empty()) return {};
  const float width =
      ImGui::GetFont()
          ->CalcTextSizeA(ImGui::GetFontSize(), room, 0, text.data(), text.data() + text.size(), &end)
          .x;
  return {{text.data(), end}, width};
}

void coloured_text(const std::string& text, Colour colour) {
  ImGui::PushStyleColor(ImGuiCol_Text, packed(colour));
  ImGui::TextUnformatted(text.c_str());
  ImGui::PopStyleColor();
}

}  // namespace

float width_of(std::string_view text) { return std::ceil(fitting_start(text, FLT_MAX).second) + 1; }

void fill(Rect rect, Colour colour, float rounding) {
  ImGui::GetWindowDrawList()->AddRectFilled(rect.min(), rect.max(), packed(colour), rounding);
  if (DrawingCopy* copy = DrawingCopy::current()) copy->add_box(rect, colour, rounding);
}

void fill_shape(std::initializer_list<ImVec2> corners, Colour colour) {
  ImGui::GetWindowDrawList()->AddConvexPolyFilled(corners.begin(), static_cast<int>(corners.size()),
                                                  packed(colour));
  if (DrawingCopy* copy = DrawingCopy::current()) copy->add_shape(corners, colour, 0);
}

void fill_dot(ImVec2 centre, float radius, Colour colour) {
  fill(Rect{centre.x, centre.y, centre.x, centre.y}.grown(radius, radius), colour, radius);
}

void draw_line(std::initializer_list<ImVec2> points, Colour colour, float thickness) {
  ImGui::GetWindowDrawList()->AddPolyline(points.begin(), static_cast<int>(points.size()), packed(colour), 0,
                                          thickness);
  if (DrawingCopy* copy = DrawingCopy::current()) copy->add_shape(points, colour, thickness);
}

void outline(Rect rect, Colour colour) {
  ImGui::GetWindowDrawList()->AddRect(rect.min(), rect.max(), packed(colour), 0, 0, std::max(1.5F, em(0.1F)));
}

void hatch(Rect rect, Colour colour) {
  const float spacing = em(0.35F);
  if (rect.width() <= 0 || rect.height() <= 0) return;
  if (rect.width() < spacing / 2) {
    fill(rect, faded(colour, static_cast<float>(colour.alpha) / 400));
    return;
  }
  // On each line, x + y is a multiple of the spacing, so that the lines of neighbours meet.
  const auto last = static_cast<int>((rect.right + rect.bottom) / spacing);
  for (auto number = static_cast<int>((rect.left + rect.top) / spacing) + 1; number <= last; ++number) {
    const float sum = static_cast<float>(number) * spacing;
    const float left = std::max(rect.left, sum - rect.bottom);
    const float right = std::min(rect.right, sum - rect.top);
    draw_line({{left, sum - left}, {right, sum - right}}, colour, std::max(1.0F, em(0.07F)));
  }
}

Clip::Clip(Rect rect) {
  ImGui::GetWindowDrawList()->PushClipRect(rect.min(), rect.max(), true);
  if (DrawingCopy* copy = DrawingCopy::current()) copy->begin_clip(rect);
}

Clip::~Clip() {
  ImGui::GetWindowDrawList()->PopClipRect();
  if (DrawingCopy* copy = DrawingCopy::current()) copy->end_clip();
}

float draw_text(Rect rect, std::string_view text, Colour colour, Align align) {
  auto [shown, width] = fitting_start(text, rect.width());
  std::string cut;
  if (shown.size() < text.size()) {
    constexpr std::string_view kEllipsis = "…";
    std::tie(shown, width) = fitting_start(text, rect.width() - width_of(kEllipsis));
    if (!shown.empty()) shown = cut.append(shown).append(kEllipsis);
    width += width_of(kEllipsis);
  }
  if (shown.empty()) return 0;
  const float left = rect.left + ((rect.width() - width) * static_cast<float>(align) / 2);
  const ImVec2 corner{std::round(left), std::floor(rect.middle() - (ImGui::GetFontSize() / 2))};
  ImGui::GetWindowDrawList()->AddText(corner, packed(colour), shown.data(), shown.data() + shown.size());
  if (DrawingCopy* copy = DrawingCopy::current()) copy->add_text(corner, shown, colour);
  return width;
}

void draw_paragraph(Rect& room, std::string_view text, Colour colour) {
  constexpr size_t kLongestParagraph = 1500;
  const std::string cut = shortened(text, kLongestParagraph);
  const float width = std::max(room.width(), em(2));
  const Rect place = room.take_top(ImGui::CalcTextSize(cut.c_str(), nullptr, false, width).y + em(0.3F));
  ImGui::GetWindowDrawList()->AddText(nullptr, 0, place.min(), packed(colour), cut.c_str(), nullptr, width);
}

void draw_section_title(Rect& room, std::string_view title, std::string_view column) {
  room.take_top(em(0.35F));
  fill(room.take_top(1), theme().line);
  const Rect line = room.take_top(em(1.7F));
  draw_text(line, title, theme().text);
  draw_text(line, column, theme().dim, Align::right);
}

Rect draw_card(Rect rect) {
  fill(rect, theme().panel, em(0.4F));
  return rect.grown(-em(0.7F), -em(0.35F));
}

void outline_selection(const std::vector<ImVec2>& corners) {
  const float thickness = std::max(1.0F, em(0.1F));
  for (const auto& [colour, width] : {std::pair{kBackground, thickness + 2}, {rgb(0xffffff), thickness}}) {
    ImGui::GetWindowDrawList()->AddPolyline(corners.data(), static_cast<int>(corners.size()), packed(colour),
                                            ImDrawFlags_Closed, width);
  }
}

void outline_selection(Rect rect) {
  rect = rect.grown(2, 2);
  outline_selection(
      std::vector<ImVec2>{rect.min(), {rect.right, rect.top}, rect.max(), {rect.left, rect.bottom}});
}

void draw_time_axis(Rect rect, WallInterval span, Nanos shortest_step, const TimeStyle& style) {
  const TimeScale scale{span, rect.width()};
  const std::vector<AxisTick> ticks =
      axis_ticks(span, std::max(shortest_step, scale.length_of(em(7))), style);
  const auto spacing =
      ticks.size() < 2 ? FLT_MAX : static_cast<float>(scale.x_of(ticks[1].time) - scale.x_of(ticks[0].time));
  for (const AxisTick& tick : ticks) {
    const float x = rect.left + static_cast<float>(std::round(scale.x_of(tick.time)));
    const float half = width_of(tick.label) / 2;
    fill({x, rect.top, x + 1, rect.top + em(0.3F)}, theme().dim);
    // A label near an end moves inwards, as long as it stays clear of the next.
    const float middle = std::clamp(x, rect.left + half, std::max(rect.left + half, rect.right - half));
    if (std::abs(middle - x) + (2 * half) + em(0.6F) > spacing || 2 * half > rect.width()) continue;
    draw_text({middle - half, rect.top + em(0.3F), middle + half, rect.bottom}, tick.label, theme().dim);
  }
}

float heat_ramp_width(float full_share, const std::string& layer) {
  return width_of(scale_label(full_share, layer)) + em(0.35F) + em(6) + em(0.9F);
}

void draw_heat_ramp(Rect& rect, float full_share, const std::string& layer) {
  const std::string top_label = scale_label(full_share, layer);
  if (rect.width() < heat_ramp_width(full_share, layer)) {
    rect.take_right(draw_text(rect, "to " + top_label, theme().dim, Align::right));
    return;
  }
  draw_text(rect.take_right(width_of(top_label)), top_label, theme().dim);
  rect.take_right(em(0.35F));
  const Rect ramp = rect.take_right(em(6));
  for (int x = 0; x < static_cast<int>(ramp.width()); ++x) {
    const float left = ramp.left + static_cast<float>(x);
    fill({left, ramp.middle() - em(0.35F), left + 1, ramp.middle() + em(0.35F)},
         heat_colour(static_cast<float>(x + 1) / ramp.width()));
  }
  draw_text(rect.take_right(em(0.9F)), "0", theme().dim);
}

std::optional<Rect> take_legend_entry(Rect& line, std::string_view label) {
  if (line.width() < width_of(label) + em(2)) return std::nullopt;
  draw_text(line.take_right(width_of(label)), label, theme().dim);
  const Rect room = line.take_right(em(2));
  const ImVec2 corner{room.left + em(0.9F), std::round(room.middle() - em(0.4F))};
  return Rect{corner.x, corner.y, corner.x + em(0.8F), corner.y + em(0.8F)};
}

void mouse_area(const char* id, Rect rect) {
  ImGui::SetCursorScreenPos(rect.min());
  ImGui::InvisibleButton(id, {std::max(1.0F, rect.width()), std::max(1.0F, rect.height())},
                         ImGuiButtonFlags_MouseButtonLeft | ImGuiButtonFlags_MouseButtonRight |
                             ImGuiButtonFlags_MouseButtonMiddle);
}

bool draw_button(const char* label, Rect rect, bool lit) {
  ImGui::SetCursorScreenPos(rect.min());
  const bool clicked =
      ImGui::InvisibleButton(label, {std::max(1.0F, rect.width()), std::max(1.0F, rect.height())});
  fill(rect, lit ? theme().accent : mix(theme().panel, theme().line, ImGui::IsItemHovered() ? 1 : 0.5F),
       em(0.25F));
  if (*label != '#') draw_text(rect, label, lit ? theme().background : theme().text, Align::centre);
  return clicked;
}

void show_tooltip(const std::string& heading, const std::string& details) {
  constexpr size_t kLongestTooltip = 1500;
  ImGui::BeginTooltip();
  ImGui::PushTextWrapPos(em(40));
  coloured_text(shortened(heading, kLongestTooltip), theme().text);
  if (!details.empty()) coloured_text(shortened(details, kLongestTooltip), theme().dim);
  ImGui::PopTextWrapPos();
  ImGui::EndTooltip();
}

}  // namespace corescope
