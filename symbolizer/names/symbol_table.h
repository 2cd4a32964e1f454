#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

  void add(uint64_t start, uint64_t size, std::string_view name, Options options);

  /// Call after the last `add`. Of several names for one address, keeps the one that people know.
  void finish();

  std::optional<Symbol> find(uint64_t address) const;

  bool empty() const { return entries_.empty(); }
  size_t memory() const { return (entries_.size() * sizeof(Entry)) + names_.size() + (buckets_.size() * 4); }

 private:
  struct Entry {
    uint64_t start;
    uint32_t size;
    uint32_t name_offset;
    uint32_t name_size;
    Options options;
  };

  std::string_view name_of(const Entry& entry) const { return {&names_[entry.name_offset], entry.name_size}; }
  void build_buckets();

  std::vector<Entry> entries_;
  std::string names_;
  /// The first entry at or after each multiple of 2^`bucket_shift_` from the lowest address. It saves most
  /// steps of the search, each of which is a cache miss.
  std::vector<uint32_t> buckets_;
  unsigned bucket_shift_ = 0;
};

}  // namespace corescope
