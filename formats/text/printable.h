#pragma once

#include <string>
#include <string_view>

namespace corescope {

/// Valid UTF-8 that no terminal acts on: control characters and stray bytes become escapes such as \x1b.
std::string printable(std::string_view bytes);

/// At most `length` characters of valid UTF-8, the last an ellipsis if any were cut.
std::string shortened(std::string_view text, size_t length);

}  // namespace corescope
