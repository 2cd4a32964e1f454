#pragma once

#include <cstdint>

/// Puts a file into the program, as `name_bytes` and `name_size`. It is for the global scope of a source file
/// that is compiled on its own, and again whenever that file changes.
#define CORESCOPE_EMBED(name, path)                                                           \
  asm(".pushsection .rodata\n.balign 8\n" #name "_bytes: .incbin \"" path "\"\n" #name        \
      "_end: .balign 4\n" #name "_size: .long " #name "_end - " #name "_bytes\n.popsection"); \
  extern "C" [[gnu::visibility("hidden")]] const char name##_bytes[];                         \
  extern "C" [[gnu::visibility("hidden")]] const uint32_t name##_size
