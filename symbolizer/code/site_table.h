#pragma once

#include <cstdint>
#include <vector>

#include "symbolizer/unwind/unwinder.h"

namespace corescope {

/// The rule cache of one module: sites by file offset. The recorder wakes with cold caches, so a look-up
/// costs what it misses. Key and value share a cache line here, where a general hash map touches two.
class SiteTable {
 public:
  /// Offsets must be below this.
  static constexpr uint32_t kOffsetLimit = UINT32_MAX;

  CodeSite* find(uint32_t offset) {
    Slot& slot = slots_[place_of(offset)];
    return slot.offset == offset ? &slot.site : nullptr;
  }

  void prefetch(uint32_t offset) const { __builtin_prefetch(&slots_[home_of(offset)]); }

  /// `offset` must be new. The result is valid until the next `add`.
  CodeSite* add(uint32_t offset, CodeSite site) {
    if (++count_ > slots_.size() * 5 / 8) grow();
    return &(slots_[place_of(offset)] = {offset, site}).site;
  }

 private:
  struct Slot {
    uint32_t offset = kOffsetLimit;
    CodeSite site;
  };
  static_assert(sizeof(Slot) == 16);

  size_t home_of(uint32_t offset) const {
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    return (offset * kGoldenRatio) >> shift_;
  }

  size_t place_of(uint32_t offset) const {
    size_t place = home_of(offset);
    while (slots_[place].offset != offset && slots_[place].offset != kOffsetLimit)
      place = (place + 1) & (slots_.size() - 1);
    return place;
  }

  void grow() {
    std::vector<Slot> old(2 * slots_.size());
    old.swap(slots_);
    --shift_;
    for (const Slot& slot : old) {
      if (slot.offset != kOffsetLimit) slots_[place_of(slot.offset)] = slot;
    }
  }

  unsigned shift_ = 60;
  std::vector<Slot> slots_ = std::vector<Slot>(size_t{1} << (64 - shift_));
  size_t count_ = 0;
};

}  // namespace corescope
