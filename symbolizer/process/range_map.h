#pragma once

#include <absl/container/btree_map.h>

#include <cstdint>

namespace corescope {

/// Values for ranges of addresses. A new range replaces the parts of older ones that it overlaps.
template <class Value>
class RangeMap {
 public:
  struct Range {
    uint64_t start = 0;
    uint64_t end = 0;
    Value value{};
  };

  void assign(uint64_t start, uint64_t length, Value value) {
    const uint64_t end = start + length;
    if (end <= start) return;
    erase(start, end);
    by_end_.emplace(end, Range{start, end, std::move(value)});
  }

  void erase(uint64_t start, uint64_t end) {
    for (auto old = by_end_.upper_bound(start); old != by_end_.end() && old->second.start < end;
         old = by_end_.upper_bound(start)) {
      Range cut = std::move(old->second);
      by_end_.erase(old);
      if (cut.start < start) by_end_.emplace(start, Range{cut.start, start, cut.value});
      if (cut.end > end) by_end_.emplace(cut.end, Range{end, cut.end, cut.value});
    }
  }

  /// Valid until the next `assign`.
  const Range* find(uint64_t address) const {
    const auto found = by_end_.upper_bound(address);
    return found != by_end_.end() && found->second.start <= address ? &found->second : nullptr;
  }

  /// In order of address.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const auto& [end, range] : by_end_) visit(range);
  }

  /// The same for those that overlap a range.
  template <class Visit>
  void for_each_in(uint64_t start, uint64_t end, const Visit& visit) const {
    for (auto next = by_end_.upper_bound(start); next != by_end_.end() && next->second.start < end; ++next)
      visit(next->second);
  }

  size_t size() const { return by_end_.size(); }

 private:
  absl::btree_map<uint64_t, Range> by_end_;
};

}  // namespace corescope
