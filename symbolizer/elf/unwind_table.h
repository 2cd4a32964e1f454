#pragma once

#include <absl/container/btree_map.h>

#include <memory>
#include <optional>
#include <vector>

#include "symbolizer/elf/elf_file.h"
#include "symbolizer/names/symbol_table.h"
#include "symbolizer/unwind/unwind_rule.h"

struct Dwarf_CFI_s;
struct Dwarf_Frame_s;

namespace corescope {

/// A module's .eh_frame, turned into small rules by libdw as addresses are asked for. Belongs to one thread.
class UnwindTable {
 public:
  /// Reads all that it will need from `elf`, and then needs no descriptor.
  explicit UnwindTable(std::unique_ptr<ElfFile> elf);

  UnwindRule rule_at(uint64_t address);
  const UnwindRow& row(UnwindRule rule) const { return rows_[static_cast<size_t>(rule.value)]; }

  /// Where the function around `address` starts, by its FDE.
  std::optional<uint64_t> function_start(uint64_t address);

  size_t memory() const;

 private:
  struct Range {
    uint64_t start;
    UnwindRule rule;
  };

  UnwindRule translate(Dwarf_Frame_s* frame, bool signal_frame);
  UnwindRule rule_without_table(uint64_t address) const;

  std::unique_ptr<ElfFile> elf_;
  std::unique_ptr<Dwarf_CFI_s, int (*)(Dwarf_CFI_s*)> cfi_;
  size_t table_bytes_ = 0;
  /// By the end of each row. libdw's start of a row is too early after DW_CFA_restore_state, so a range
  /// starts at the lowest address that was really asked for.
  absl::btree_map<uint64_t, Range> ranges_;
  std::vector<UnwindRow> rows_;
  std::optional<SymbolTable> functions_;
};

}  // namespace corescope
