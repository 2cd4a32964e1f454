#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace corescope {

/// Where to begin a search in a list that is in order of address. It saves most steps of the search, each of
/// which is a cache miss.
class AddressBuckets {
 public:
  AddressBuckets() = default;

  template <class Entry, class AddressOf>
  AddressBuckets(const std::vector<Entry>& entries, const AddressOf& address_of) {
    if (entries.empty()) return;
    lowest_ = address_of(entries.front());
    const uint64_t spacing = (address_of(entries.back()) - lowest_) / entries.size();
    shift_ = std::min(63U, static_cast<unsigned>(std::bit_width(spacing)) + 1);
    firsts_.reserve(((address_of(entries.back()) - lowest_) >> shift_) + 2);
    for (uint32_t position = 0; position < entries.size(); ++position)
      firsts_.resize(((address_of(entries[position]) - lowest_) >> shift_) + 1, position);
    firsts_.push_back(static_cast<uint32_t>(entries.size()));
  }

  /// The last entry that starts at or before `address`; null if there is none.
  template <class Entry, class AddressOf>
  const Entry* find(const std::vector<Entry>& entries, uint64_t address, const AddressOf& address_of) const {
    if (firsts_.empty() || address < lowest_) return nullptr;
    const uint32_t* bucket = bucket_of(address);
    return std::ranges::upper_bound(entries.data() + bucket[0], entries.data() + bucket[1], address, {},
                                    address_of) -
           1;
  }

  /// A search reads the bucket, and then its entries. Each call begins to fetch one of the two.
  void prefetch_bucket(uint64_t address) const {
    if (!firsts_.empty()) __builtin_prefetch(bucket_of(address));
  }
  template <class Entry>
  void prefetch_entries(const std::vector<Entry>& entries, uint64_t address) const {
    if (firsts_.empty()) return;
    const uint32_t* bucket = bucket_of(address);
    __builtin_prefetch(&entries[std::max(bucket[0], 1U) - 1]);
    __builtin_prefetch(&entries[(bucket[0] + bucket[1] - 1) / 2]);
    __builtin_prefetch(&entries[bucket[1] - 1]);
  }

  size_t memory() const { return firsts_.capacity() * sizeof(uint32_t); }

 private:
  const uint32_t* bucket_of(uint64_t address) const {
    return &firsts_[std::min<uint64_t>((address - lowest_) >> shift_, firsts_.size() - 2)];
  }

  uint64_t lowest_ = 0;
  unsigned shift_ = 0;
  /// The first entry at or after each multiple of 2^`shift_` from the lowest address.
  std::vector<uint32_t> firsts_;
};

/// A look-up by address misses the cache at each of these, and each depends on the one before.
enum class LookupStep : uint8_t { bucket, entries, contents };

}  // namespace corescope
