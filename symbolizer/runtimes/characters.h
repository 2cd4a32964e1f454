#pragma once

#include <string>
#include <string_view>

namespace corescope {

/// UTF-8 for a runtime's string whose characters all have `width` bytes: 1 for Latin-1, 2 for UTF-16 or 4.
/// Empty for any other width.
std::string utf8_of(std::string_view characters, size_t width);

/// UTF-8 for Java's variant of it, which encodes each half of a surrogate pair on its own.
std::string utf8_of_modified(std::string_view text);

}  // namespace corescope
