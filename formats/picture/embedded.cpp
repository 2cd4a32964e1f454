#include "formats/picture/embedded.h"

#include "formats/bytes/embedding.h"

CORESCOPE_EMBED(corescope_font, CORESCOPE_FONT);
CORESCOPE_EMBED(corescope_flame_script, CORESCOPE_FLAME_SCRIPT);

namespace corescope {

std::string_view embedded_font() { return {corescope_font_bytes, corescope_font_size}; }
std::string_view flame_svg_script() { return {corescope_flame_script_bytes, corescope_flame_script_size}; }

}  // namespace corescope
