#include "formats/picture/embedded.h"

#include "formats/bytes/embedding.h"

CORESCOPE_EMBED(corescope_font, CORESCOPE_FONT);
CORESCOPE_EMBED(corescope_flame_script, CORESCOPE_FORMATS "/picture/flame_svg.js");
CORESCOPE_EMBED(corescope_search_script, CORESCOPE_FORMATS "/picture/name_search.js");
CORESCOPE_EMBED(corescope_label_script, CORESCOPE_FORMATS "/picture/fitted_label.js");

namespace corescope {

std::string_view embedded_font() { return {corescope_font_bytes, corescope_font_size}; }
std::string_view flame_svg_script() { return {corescope_flame_script_bytes, corescope_flame_script_size}; }
std::string_view name_search_script() {
  return {corescope_search_script_bytes, corescope_search_script_size};
}
std::string_view fitted_label_script() { return {corescope_label_script_bytes, corescope_label_script_size}; }

}  // namespace corescope
