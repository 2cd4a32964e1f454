// Values as SVG and HTML spell them.
#pragma once

#include <string>
#include <string_view>

#include "formats/picture/palette.h"

namespace corescope {

/// Printable text, for an element's content or an attribute in double quotes.
std::string xml_text(std::string_view text);

/// "#6cb6ff", without the alpha.
std::string css_colour(Colour colour);

}  // namespace corescope
