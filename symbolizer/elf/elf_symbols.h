#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>

#include "symbolizer/elf/elf_file.h"
#include "symbolizer/names/symbol_table.h"

namespace corescope {

/// The functions of a file's .symtab, or else the exported ones, which are all that a stripped file names.
/// Where they do not fit, only those of the pages of code that were asked for are held.
class ElfSymbols {
 public:
  /// A page is the address shifted by this.
  static constexpr unsigned kPageShift = 14;

  ElfSymbols() = default;
  /// Holds all names if they take at most a third of `share` and it has the room, and otherwise none yet.
  ElfSymbols(const ElfFile& elf, const std::shared_ptr<MemoryShare>& share);

  /// The bytes that the constructor would read.
  static uint64_t bytes_to_read(const ElfFile& elf, const MemoryShare& share);

  /// The functions that reach into `pages`, which are ascending. It reads the whole list for that.
  static SymbolTable read_pages(const ElfFile& elf, std::span<const uint64_t> pages,
                                const std::shared_ptr<MemoryShare>& share);
  void add_pages(std::span<const uint64_t> pages, SymbolTable table);

  /// Frees all names. They can be added again, page by page.
  void forget();

  bool lists_all_functions() const { return lists_all_; }
  /// False if `find` cannot tell yet.
  bool covers(uint64_t address) const { return !is_paged_ || pages_.contains(address >> kPageShift); }
  std::optional<Symbol> find(uint64_t address) const;
  void prefetch(uint64_t address, LookupStep step) const { whole_.prefetch(address, step); }
  size_t memory() const { return whole_.memory() + paged_bytes_; }

 private:
  bool lists_all_ = false;
  bool is_paged_ = false;
  SymbolTable whole_;
  absl::flat_hash_map<uint64_t, std::shared_ptr<const SymbolTable>> pages_;
  size_t paged_bytes_ = 0;
};

/// Adds the functions of .gnu_debugdata, which has those that a stripped file does not export.
void add_mini_debug_symbols(const ElfFile& elf, SymbolTable& table,
                            const std::shared_ptr<MemoryShare>& share);

/// Addresses by name.
using SymbolAddresses = absl::flat_hash_map<std::string, uint64_t>;

/// The first of `names` that the file's list of exports seems to have; for a static program, its list of all
/// symbols. It is quick, and may be wrong about a name that the file only uses.
std::optional<size_t> first_mentioned(const ElfFile& elf, std::span<const std::string_view> names);

/// The variables and functions in that list whose names start with one of `prefixes`.
SymbolAddresses find_exports(const ElfFile& elf, std::span<const std::string_view> prefixes);

/// Adds "memcpy@plt" and the like.
void add_plt_symbols(const ElfFile& elf, SymbolTable& table);

}  // namespace corescope
