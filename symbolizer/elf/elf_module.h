#pragma once

#include <memory>
#include <optional>
#include <string>

#include "symbolizer/elf/debug_file.h"
#include "symbolizer/elf/elf_symbols.h"
#include "symbolizer/elf/go_table.h"
#include "symbolizer/elf/unwind_table.h"
#include "symbolizer/runtimes/runtime.h"

namespace corescope {

/// What unwinding and naming need of one ELF file, in memory: the file may change or go afterwards.
/// Addresses are ELF virtual addresses.
class ElfModule {
 public:
  /// Leaves out what `share` has no room for: names first, since they can be read page by page later. It does
  /// not look for a debug file, whose places follow from `path`.
  ElfModule(const ElfFile& elf, const std::string& path, const std::shared_ptr<MemoryShare>& share);

  /// With no limit, and with the names of its debug file. Null if `file` is not usable ELF.
  static std::unique_ptr<ElfModule> load(File file, const std::string& path, const PathOpener& open);

  /// About what the constructor would read, which is a measure of its time.
  static uint64_t bytes_to_read(const ElfFile& elf, const MemoryShare& share);

  const std::string& build_id() const { return debug_link_.build_id; }
  std::optional<uint64_t> address_of(uint64_t file_offset) const;

  /// What is added to the file's addresses in the process that has this mapping of its code.
  uint64_t bias_in(const MmapRecord& mapping) const;
  /// Null unless the file holds a language's runtime.
  const std::shared_ptr<const Runtime>& runtime() const { return runtime_; }

  UnwindRule rule_at(uint64_t address) {
    const auto rule = go_table_.rule_at(address);
    return rule ? *rule : unwind_table_.rule_at(address);
  }
  const UnwindRow& row(UnwindRule rule) const { return unwind_table_.row(rule); }

  /// Nameless if only an FDE says where the function starts; all zero if nothing does.
  Symbol function_at(uint64_t address) const;

  /// For `rule_at` and `function_at`.
  void prefetch(uint64_t address, LookupStep step) const {
    unwind_table_.prefetch(address, step);
    symbols_.prefetch(address, step);
  }

  /// False if `function_at` has to wait for the address's page of `symbols`.
  bool can_name(uint64_t address) const { return symbols_.covers(address) || other_names_.find(address); }
  ElfSymbols& symbols() { return symbols_; }

  const DebugLink& debug_link() const { return debug_link_; }
  bool wants_debug_file() const { return !symbols_.lists_all_functions() && !debug_link_.places.empty(); }

  /// The room that it would take to read what was left out for good; 0 if nothing was.
  size_t lacking_bytes() const;
  size_t memory() const;

 private:
  DebugLink debug_link_;
  std::vector<ElfSegment> code_segments_;
  UnwindTable unwind_table_;
  /// Those of PLT stubs. Where there is no .symtab, also those of Go's table and of .gnu_debugdata.
  SymbolTable other_names_;
  GoTable go_table_;
  ElfSymbols symbols_;
  std::shared_ptr<const Runtime> runtime_;
};

}  // namespace corescope
