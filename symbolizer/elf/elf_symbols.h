#pragma once

#include "symbolizer/elf/elf_file.h"
#include "symbolizer/names/symbol_table.h"

namespace corescope {

/// Adds the functions of .symtab. False if the file has none.
bool add_full_symbols(const ElfFile& elf, SymbolTable& table);

/// Adds the exported functions, which are all that a stripped file names.
void add_dynamic_symbols(const ElfFile& elf, SymbolTable& table);

/// Adds "memcpy@plt" and the like.
void add_plt_symbols(const ElfFile& elf, SymbolTable& table);

}  // namespace corescope
