#pragma once

#include <string_view>

namespace corescope {

/// A TrueType font. It is built in, so that a headless host needs no font package.
std::string_view embedded_font();

std::string_view flame_svg_script();

}  // namespace corescope
