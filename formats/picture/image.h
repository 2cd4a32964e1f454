#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/picture/palette.h"

namespace corescope {

/// Pixels from `left` and `top` up to, and without, `right` and `bottom`.
struct PixelBox {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;

  int width() const { return right - left; }
  int height() const { return bottom - top; }
};

/// Whatever is drawn outside it is clipped.
class Image {
 public:
  Image(int width, int height, Colour colour)
      : width_(width),
        height_(height),
        pixels_(static_cast<size_t>(width) * static_cast<size_t>(height), colour) {}

  int width() const { return width_; }
  int height() const { return height_; }
  PixelBox box() const { return {0, 0, width_, height_}; }
  Colour* row(int y) { return &pixels_[static_cast<size_t>(y) * static_cast<size_t>(width_)]; }
  const Colour* pixels() const { return pixels_.data(); }

  void fill(PixelBox box, Colour colour);

  /// Diagonal lines of `thickness` in every six pixels. They continue from one box to the next.
  void hatch(PixelBox box, Colour colour, int thickness);

  /// Draws UTF-8 text centred on `middle` vertically. `anchor` is 0 if `x` is its left end, 1 if its right.
  void write(std::string_view text, int x, int middle, Colour colour, float size, float anchor = 0);

  std::string png() const;

 private:
  PixelBox clipped(PixelBox box) const;

  int width_;
  int height_;
  std::vector<Colour> pixels_;
};

int text_width(std::string_view text, float size);

}  // namespace corescope
