#pragma once

#include "symbolizer/elf/elf_symbols.h"

namespace corescope {

/// Names the builtins of a stripped V8 as its symbols would, from the tables that V8 keeps for itself. It
/// adds none unless the file exports the three functions that lead to those tables, as Node does up to 22.
void add_builtin_symbols(const ElfFile& elf, SymbolTable& table);

}  // namespace corescope
