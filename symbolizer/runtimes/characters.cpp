#include "symbolizer/runtimes/characters.h"

#include <boost/locale/encoding_utf.hpp>

#include <cstring>

namespace corescope {
namespace {

template <class Unit>
std::string utf8_of_units(std::string_view bytes) {
  std::basic_string<Unit> units(bytes.size() / sizeof(Unit), 0);
  std::memcpy(units.data(), bytes.data(), units.size() * sizeof(Unit));
  return boost::locale::conv::utf_to_utf<char>(units);
}

}  // namespace

std::string utf8_of(std::string_view characters, size_t width) {
  if (width == sizeof(char16_t)) return utf8_of_units<char16_t>(characters);
  if (width == sizeof(char32_t)) return utf8_of_units<char32_t>(characters);
  if (width != 1) return {};
  // Latin-1 is the start of Unicode.
  const auto* const first = reinterpret_cast<const unsigned char*>(characters.data());
  return boost::locale::conv::utf_to_utf<char>(std::u16string(first, first + characters.size()));
}

std::string utf8_of_modified(std::string_view text) {
  constexpr unsigned kMore = 0x80;
  constexpr unsigned kFirstOfTwo = 0xc0;
  constexpr unsigned kFirstOfThree = 0xe0;
  std::u16string units;
  for (const unsigned char byte : text) {
    if (byte >= kMore && byte < kFirstOfTwo && !units.empty()) {
      units.back() = static_cast<char16_t>(units.back() << 6 | (byte - kMore));
    } else {
      units += static_cast<char16_t>(
          byte < kFirstOfTwo ? byte : byte - (byte < kFirstOfThree ? kFirstOfTwo : kFirstOfThree));
    }
  }
  return boost::locale::conv::utf_to_utf<char>(units);
}

}  // namespace corescope
