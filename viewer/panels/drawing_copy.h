#pragma once

#include "viewer/panels/drawing.h"

namespace corescope {

/// While it exists, the marks of drawing.h also go into an SVG picture. So a saved picture is what was shown.
class DrawingCopy {
 public:
  /// `area` is the part of the window that the picture has.
  explicit DrawingCopy(Rect area);
  DrawingCopy(const DrawingCopy&) = delete;
  ~DrawingCopy();

  /// Null if there is none.
  static DrawingCopy* current();

  void add_box(Rect rect, Colour colour, float rounding);
  void add_text(ImVec2 corner, std::string_view text, Colour colour);
  /// With no thickness, it is filled.
  void add_shape(std::span<const ImVec2> points, Colour colour, float thickness);
  void begin_clip(Rect rect);
  void end_clip() { elements_ += "</g>\n"; }

  /// Each of `notes` gets a line below the title. All text must be printable.
  std::string svg(const std::string& title, std::span<const std::string> notes) const;

 private:
  Rect area_;
  std::string elements_;
  size_t clips_ = 0;
};

}  // namespace corescope
