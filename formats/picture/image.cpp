#include "formats/picture/image.h"

#include <boost/locale/encoding_utf.hpp>
#include <png.h>
#include <stb_truetype.h>

#include <algorithm>
#include <cmath>

#include "formats/error.h"
#include "formats/picture/embedded.h"

namespace corescope {
namespace {

const stbtt_fontinfo& font() {
  static const stbtt_fontinfo info = [] {
    stbtt_fontinfo loaded{};
    stbtt_InitFont(&loaded, reinterpret_cast<const unsigned char*>(embedded_font().data()), 0);
    return loaded;
  }();
  return info;
}

/// Calls `place` with each character and its distance from the left end, and returns the width.
template <class Place>
float lay_out_text(std::string_view text, float scale, const Place& place) {
  float pen = 0;
  for (const char32_t character : boost::locale::conv::utf_to_utf<char32_t>(std::string(text))) {
    int advance = 0;
    stbtt_GetCodepointHMetrics(&font(), static_cast<int>(character), &advance, nullptr);
    place(static_cast<int>(character), pen);
    pen += static_cast<float>(advance) * scale;
  }
  return pen;
}

}  // namespace

int text_width(std::string_view text, float size) {
  return static_cast<int>(
      std::ceil(lay_out_text(text, stbtt_ScaleForPixelHeight(&font(), size), [](int, float) {})));
}

PixelBox Image::clipped(PixelBox box) const {
  return {std::max(box.left, 0), std::max(box.top, 0), std::min(box.right, width_),
          std::min(box.bottom, height_)};
}

void Image::fill(PixelBox box, Colour colour) {
  box = clipped(box);
  if (box.width() <= 0 || box.height() <= 0) return;
  Colour* const first = row(box.top) + box.left;
  std::fill_n(first, box.width(), colour);
  for (int y = box.top + 1; y < box.bottom; ++y) std::copy_n(first, box.width(), row(y) + box.left);
}

void Image::hatch(PixelBox box, Colour colour, int thickness) {
  box = clipped(box);
  for (int y = box.top; y < box.bottom; ++y) {
    for (int x = box.left; x < box.right; ++x) {
      if ((x + y) % 6 < thickness) row(y)[x] = colour;
    }
  }
}

void Image::write(std::string_view text, int x, int middle, Colour colour, float size, float anchor) {
  const float scale = stbtt_ScaleForPixelHeight(&font(), size);
  const float left = static_cast<float>(x) - std::round(anchor * static_cast<float>(text_width(text, size)));
  const int baseline = middle + static_cast<int>(std::lround(size * 0.3F));
  lay_out_text(text, scale, [&](int character, float pen) {
    const float whole = std::floor(left + pen);
    PixelBox glyph;
    int width = 0;
    int height = 0;
    unsigned char* coverage = stbtt_GetCodepointBitmapSubpixel(
        &font(), scale, scale, left + pen - whole, 0, character, &width, &height, &glyph.left, &glyph.top);
    glyph.left += static_cast<int>(whole);
    glyph.top += baseline;
    const PixelBox visible = clipped({glyph.left, glyph.top, glyph.left + width, glyph.top + height});
    for (int y = visible.top; y < visible.bottom; ++y) {
      for (int column = visible.left; column < visible.right; ++column) {
        const float amount =
            static_cast<float>(coverage[((y - glyph.top) * width) + column - glyph.left]) / 255;
        row(y)[column] = mix(row(y)[column], colour, amount);
      }
    }
    stbtt_FreeBitmap(coverage, nullptr);
  });
}

std::string Image::png() const {
  png_image description{};
  description.version = PNG_IMAGE_VERSION;
  description.width = static_cast<png_uint_32>(width_);
  description.height = static_cast<png_uint_32>(height_);
  description.format = PNG_FORMAT_RGBA;
  png_alloc_size_t size = (pixels_.size() * (sizeof(Colour) + 1)) + 4096;
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&description, bytes.data(), &size, 0, pixels_.data(), 0, nullptr) == 0) {
    throw Error("cannot make the picture: {}; choose a smaller selection",
                static_cast<const char*>(description.message));
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace corescope
