#include "symbolizer/names/symbol_table.h"

#include <algorithm>
#include <bit>
#include <tuple>

namespace corescope {

void SymbolTable::add(uint64_t start, uint64_t size, std::string_view name, Options options) {
  // Symbols may all share one long name, so a small file could otherwise ask for any amount.
  constexpr size_t kMaxTextBytes = size_t{512} << 20;
  if (names_.size() > kMaxTextBytes) return;
  name = name.substr(0, kMaxNameBytes);
  entries_.push_back({start, static_cast<uint32_t>(std::min<uint64_t>(size, UINT32_MAX)),
                      static_cast<uint32_t>(names_.size()), static_cast<uint32_t>(name.size()), options});
  names_ += name;
}

void SymbolTable::finish() {
  const auto rank = [this](const Entry& entry) {
    const std::string_view name = name_of(entry);
    return std::tuple(entry.size == 0, entry.options.until_next, entry.options.local,
                      name.find_first_not_of('_'), name.size(), name);
  };
  if (!std::ranges::is_sorted(entries_, {}, &Entry::start))
    std::ranges::stable_sort(entries_, {}, &Entry::start);
  size_t kept = 0;
  for (const Entry& entry : entries_) {
    if (kept == 0 || entries_[kept - 1].start != entry.start) {
      entries_[kept++] = entry;
    } else if (rank(entry) < rank(entries_[kept - 1])) {
      entries_[kept - 1] = entry;
    }
  }
  entries_.resize(kept);
  entries_.shrink_to_fit();
  names_.shrink_to_fit();
  build_buckets();
}

void SymbolTable::build_buckets() {
  buckets_.clear();
  if (entries_.empty()) return;
  const uint64_t lowest = entries_.front().start;
  const uint64_t spacing = (entries_.back().start - lowest) / entries_.size();
  bucket_shift_ = std::min(63U, static_cast<unsigned>(std::bit_width(spacing)) + 1);
  for (uint32_t position = 0; position < entries_.size(); ++position) {
    buckets_.resize(((entries_[position].start - lowest) >> bucket_shift_) + 1, position);
  }
  buckets_.push_back(static_cast<uint32_t>(entries_.size()));
}

std::optional<Symbol> SymbolTable::find(uint64_t address) const {
  if (entries_.empty() || address < entries_.front().start) return std::nullopt;
  const size_t bucket =
      std::min<uint64_t>((address - entries_.front().start) >> bucket_shift_, buckets_.size() - 2);
  const Entry& entry = *std::prev(std::ranges::upper_bound(entries_.begin() + buckets_[bucket],
                                                           entries_.begin() + buckets_[bucket + 1], address,
                                                           {}, &Entry::start));
  if (address - entry.start >= entry.size) return std::nullopt;
  return Symbol{entry.start, name_of(entry), entry.options.tag};
}

}  // namespace corescope
