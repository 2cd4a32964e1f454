#pragma once

#include <memory>
#include <optional>
#include <string>

#include "symbolizer/elf/debug_file.h"
#include "symbolizer/elf/go_table.h"
#include "symbolizer/elf/unwind_table.h"
#include "symbolizer/names/symbol_table.h"

namespace corescope {

/// What unwinding and naming need of one ELF file, all in memory: the file may change or go afterwards.
/// Addresses are ELF virtual addresses.
class ElfModule {
 public:
  /// Null if `file` is not usable ELF. `path` and `open` serve to find a debug file.
  static std::unique_ptr<ElfModule> load(File file, const std::string& path, const PathOpener& open);
  static std::unique_ptr<ElfModule> from_image(const std::string& image, const PathOpener& open);

  const std::string& build_id() const { return build_id_; }
  std::optional<uint64_t> address_of(uint64_t file_offset) const;

  UnwindRule rule_at(uint64_t address) {
    const auto rule = go_table_.rule_at(address);
    return rule ? *rule : unwind_table_.rule_at(address);
  }
  const UnwindRow& row(UnwindRule rule) const { return unwind_table_.row(rule); }

  /// Nameless if only an FDE says where the function starts; all zero if nothing does.
  Symbol function_at(uint64_t address);

  size_t memory() const { return symbols_.memory() + go_table_.memory() + unwind_table_.memory(); }

 private:
  /// libelf keeps every section that it has read, so all but the unwind table comes through a second
  /// handle that is then dropped.
  ElfModule(std::unique_ptr<ElfFile> kept, const ElfFile& dropped, const std::string& path,
            const PathOpener& open);

  std::string build_id_;
  std::vector<ElfSegment> code_segments_;
  SymbolTable symbols_;
  GoTable go_table_;
  UnwindTable unwind_table_;
};

}  // namespace corescope
