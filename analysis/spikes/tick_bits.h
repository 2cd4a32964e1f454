#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace corescope {

/// Half-open, in the slots of a `TickTable`.
struct SlotRange {
  size_t first = 0;
  size_t end = 0;

  size_t size() const { return end - first; }
  bool overlaps(const SlotRange& other) const { return first < other.end && other.first < end; }
};

/// The number of bits in each group of 4 or 16.
constexpr uint64_t bin_counts(uint64_t word, unsigned bin) {
  word -= (word >> 1) & 0x5555555555555555;
  word = (word & 0x3333333333333333) + ((word >> 2) & 0x3333333333333333);
  if (bin == 4) return word;
  word = (word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f;
  return (word + (word >> 8)) & 0x00ff00ff00ff00ff;
}

/// For baseline x86-64, std::popcount is a library call.
constexpr int bits_in(uint64_t word) {
  return static_cast<int>(bin_counts(word, 16) * 0x0001000100010001 >> 48);
}

/// A bit for each slot.
struct TickBits {
  std::vector<uint64_t> words;

  size_t size() const { return words.size() * 64; }
  bool has(size_t slot) const { return (words[slot / 64] >> (slot % 64) & 1) != 0; }
  void set(size_t slot, bool value = true) {
    words[slot / 64] |= static_cast<uint64_t>(value) << (slot % 64);
  }

  /// Without the bits outside `range`, which must reach into the word.
  uint64_t word_within(size_t word, SlotRange range) const {
    if (word * 64 >= range.first && (word + 1) * 64 <= range.end) return words[word];
    const size_t below = range.first - std::min(range.first, word * 64);
    const size_t above = ((word + 1) * 64) - std::min(range.end, (word + 1) * 64);
    return words[word] & (~uint64_t{0} << below) & (~uint64_t{0} >> above);
  }
  size_t count(SlotRange range) const {
    size_t sum = 0;
    for (size_t word = range.first / 64; word * 64 < std::min(range.end, size()); ++word)
      sum += bits_in(word_within(word, range));
    return sum;
  }
  template <class Visit>
  void visit(SlotRange range, const Visit& visit) const {
    for (size_t word = range.first / 64; word * 64 < std::min(range.end, size()); ++word) {
      for (uint64_t bits = word_within(word, range); bits != 0; bits &= bits - 1)
        visit((word * 64) + std::countr_zero(bits));
    }
  }
};

/// 0 if `whole` has none.
inline double share_of(const TickBits& part, const TickBits& whole, SlotRange range) {
  return static_cast<double>(part.count(range)) /
         static_cast<double>(std::max<size_t>(1, whole.count(range)));
}

}  // namespace corescope
