#include "formats/picture/embedded.h"

#include <cstdint>

#define CORESCOPE_EMBED(name, path)                                                                   \
  asm(".pushsection .rodata\n" #name "_bytes: .incbin \"" path "\"\n" #name "_end: .balign 4\n" #name \
      "_size: .long " #name "_end - " #name "_bytes\n.popsection");                                   \
  extern "C" [[gnu::visibility("hidden")]] const char name##_bytes[];                                 \
  extern "C" [[gnu::visibility("hidden")]] const uint32_t name##_size

CORESCOPE_EMBED(corescope_font, CORESCOPE_FONT);
CORESCOPE_EMBED(corescope_flame_script, CORESCOPE_FLAME_SCRIPT);

namespace corescope {

std::string_view embedded_font() { return {corescope_font_bytes, corescope_font_size}; }
std::string_view flame_svg_script() { return {corescope_flame_script_bytes, corescope_flame_script_size}; }

}  // namespace corescope
