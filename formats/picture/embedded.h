#pragma once

#include <string_view>

namespace corescope {

/// A TrueType font. It is built in, so that a headless host needs no font package.
std::string_view embedded_font();

std::string_view flame_svg_script();
/// The SVG and the report share these two.
std::string_view name_search_script();
std::string_view fitted_label_script();

}  // namespace corescope
