#pragma once

#include <optional>
#include <string>
#include <vector>

#include "symbolizer/elf/elf_file.h"
#include "symbolizer/names/symbol_table.h"
#include "symbolizer/unwind/unwind_rule.h"

namespace corescope {

/// The frame sizes of a Go program, from the table that its runtime unwinds with and that stripping leaves.
/// Go has no .eh_frame, and its frame pointers skip the caller of a leaf. For Go 1.18 and later.
class GoTable {
 public:
  GoTable() = default;
  /// Empty for any other file. Adds the functions' names to `names`, unless that is null.
  GoTable(const ElfFile& elf, SymbolTable* names);

  /// Empty if the address is not in Go code.
  std::optional<UnwindRule> rule_at(uint64_t address) const;

  size_t memory() const { return (functions_.size() * sizeof(GoFunction)) + sizes_.size(); }

 private:
  struct GoFunction {
    uint32_t start = 0;  ///< From `text_`, like `end_`.
    uint32_t sizes_offset = 0;
    UnwindRule::Kind kind = UnwindRule::Kind::unknown;
  };

  void read(const ElfFile& elf, std::string_view table, SymbolTable* names);

  uint64_t text_ = 0;
  uint32_t end_ = 0;
  std::vector<GoFunction> functions_;
  /// Each function's changes of the stack pointer, as Go encodes them. They are a small part of its table.
  std::string sizes_;
};

}  // namespace corescope
