#include "viewer/panels/drawing_copy.h"

#include <fmt/format.h>

#include "formats/picture/markup.h"

namespace corescope {
namespace {

DrawingCopy* current_copy = nullptr;

std::string paint_attributes(std::string_view part, Colour colour) {
  const std::string opaque = fmt::format(R"({}="{}")", part, css_colour(colour));
  return colour.alpha == 255 ? opaque : fmt::format(R"({} opacity="{:.2f}")", opaque, colour.alpha / 255.0);
}

std::string box_attributes(Rect rect) {
  return fmt::format(R"(x="{:g}" y="{:g}" width="{:g}" height="{:g}")", rect.left, rect.top,
                     std::max(0.0F, rect.width()), std::max(0.0F, rect.height()));
}

}  // namespace

DrawingCopy::DrawingCopy(Rect area) : area_(area) { current_copy = this; }
DrawingCopy::~DrawingCopy() { current_copy = nullptr; }
DrawingCopy* DrawingCopy::current() { return current_copy; }

void DrawingCopy::add_box(Rect rect, Colour colour, float rounding) {
  elements_ += fmt::format("<rect {}{} {}/>\n", box_attributes(rect),
                           rounding == 0 ? "" : fmt::format(R"( rx="{:g}")", rounding),
                           paint_attributes("fill", colour));
}

void DrawingCopy::add_text(ImVec2 corner, std::string_view text, Colour colour) {
  // The length keeps a label in its box, whatever font the reader has.
  elements_ +=
      fmt::format(R"(<text x="{:g}" y="{:g}" textLength="{:g}" lengthAdjust="spacingAndGlyphs" {}>{}</text>)"
                  "\n",
                  corner.x, corner.y + std::round(ImGui::GetFont()->Ascent), width_of(text) - 1,
                  paint_attributes("fill", colour), xml_text(text));
}

void DrawingCopy::add_shape(std::span<const ImVec2> points, Colour colour, float thickness) {
  elements_ += R"(<polyline points=")";
  for (const ImVec2 point : points) elements_ += fmt::format("{:g},{:g} ", point.x, point.y);
  elements_ += thickness == 0 ? fmt::format("\" {}/>\n", paint_attributes("fill", colour))
                              : fmt::format("\" fill=\"none\" stroke-width=\"{:g}\" {}/>\n", thickness,
                                            paint_attributes("stroke", colour));
}

void DrawingCopy::begin_clip(Rect rect) {
  elements_ += fmt::format("<clipPath id=\"c{0}\"><rect {1}/></clipPath><g clip-path=\"url(#c{0})\">\n",
                           clips_++, box_attributes(rect));
}

std::string DrawingCopy::svg(const std::string& title, std::span<const std::string> notes) const {
  const float line = em(1.4F);
  Rect whole = area_.grown(em(0.7F), em(0.7F));
  whole.top -= line * static_cast<float>(notes.size() + 1);
  std::string heading;
  float baseline = whole.top + line;
  for (size_t place = 0; place <= notes.size(); ++place, baseline += line)
    heading += fmt::format("<text x=\"{:g}\" y=\"{:g}\" {}>{}</text>\n", area_.left, baseline,
                           paint_attributes("fill", place == 0 ? theme().text : theme().lost),
                           xml_text(place == 0 ? title : notes[place - 1]));
  // Dear ImGui's size of a font is the height of its line, and that of SVG is the height of its letters.
  constexpr float kLettersOfALine = 0.853F;
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" viewBox="{0:g} {1:g} {2:g} {3:g}" width="{2:g}" height="{3:g}"
 font-family="Roboto, Arial, sans-serif" font-size="{4:.1f}" xml:space="preserve">
<rect {5} {6}/>
{7}{8}</svg>
)",
                     whole.left, whole.top, whole.width(), whole.height(),
                     ImGui::GetFontSize() * kLettersOfALine, box_attributes(whole),
                     paint_attributes("fill", theme().panel), heading, elements_);
}

}  // namespace corescope
