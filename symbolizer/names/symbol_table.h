#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "symbolizer/memory_share.h"
#include "symbolizer/names/address_buckets.h"

namespace corescope {

/// Longer names are cut. Real ones, from C++ templates, reach tens of kilobytes.
inline constexpr size_t kMaxNameBytes = size_t{64} << 10;

struct Symbol {
  uint64_t start = 0;
  std::string_view name;  ///< Empty for a function of which only the start is known.
  uint32_t tag = 0;       ///< Whatever the table's owner gave with it.
};

/// Names by address. An address past a symbol's size has no name, rather than its neighbour's.
class SymbolTable {
 public:
  struct Options {
    bool local = false;       ///< Loses against a global alias.
    bool until_next = false;  ///< The size is only an upper bound: the symbol ends where the next begins.
    uint16_t tag = 0;
  };

  SymbolTable() = default;
  /// `claim` holds the bytes of `text`, which has names that end in NULs, as an ELF string table does.
  explicit SymbolTable(MemoryClaim claim, std::string text = {});

  /// Both leave the symbol out if there is no room for it.
  void add(uint64_t start, uint64_t size, std::string_view name, Options options);
  /// The name is in the constructor's text. It ends before a version such as "@@GLIBC_2.34".
  void add_from_text(uint64_t start, uint64_t size, uint32_t name_offset, Options options);

  /// What a symbol takes while the table is built, apart from its name.
  static constexpr size_t kBytesPerSymbol = 56;

  /// Call after the last `add`. Of several names for one address, keeps the one that people know.
  void finish();

  std::optional<Symbol> find(uint64_t address) const;
  void prefetch(uint64_t address, LookupStep step) const;

  bool empty() const { return entries_.empty(); }
  bool has_left_out() const { return has_left_out_; }
  size_t memory() const { return claim_.bytes(); }

 private:
  struct Entry {
    uint64_t start;
    uint32_t size;
    uint32_t name_offset;
    uint32_t name_size;
    Options options;
  };

  /// As a `name_size`. Most names are never asked for, and finding each one's end would touch them all.
  static constexpr uint32_t kUnmeasured = UINT32_MAX;

  bool make_room(size_t bytes);
  std::string_view name_of(const Entry& entry) const;
  void sort_entries();

  MemoryClaim claim_;
  size_t unused_bytes_ = 0;  ///< Of the claim.
  bool has_left_out_ = false;
  std::vector<Entry> entries_;
  std::string names_;
  AddressBuckets buckets_;
};

}  // namespace corescope
