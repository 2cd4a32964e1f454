#include "symbolizer/names/symbol_table.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>
#include <tuple>

namespace corescope {

SymbolTable::SymbolTable(MemoryClaim claim, std::string text)
    : claim_(std::move(claim)), names_(std::move(text)) {}

bool SymbolTable::make_room(size_t bytes) {
  constexpr size_t kClaimedAtOnce = size_t{16} << 10;
  // Symbols may all share one long name, so a small file could otherwise ask for any amount.
  constexpr size_t kMostBytes = size_t{2} << 30;
  if (bytes > unused_bytes_) {
    const size_t more = std::max(bytes, kClaimedAtOnce);
    has_left_out_ = has_left_out_ || claim_.bytes() > kMostBytes || !claim_.grow(more);
    if (has_left_out_) return false;
    unused_bytes_ += more;
  }
  unused_bytes_ -= bytes;
  return true;
}

void SymbolTable::add(uint64_t start, uint64_t size, std::string_view name, Options options) {
  name = name.substr(0, kMaxNameBytes);
  // The text is there twice while it moves to a larger block.
  if (!make_room(kBytesPerSymbol + (2 * name.size()))) return;
  entries_.push_back({start, static_cast<uint32_t>(std::min<uint64_t>(size, UINT32_MAX)),
                      static_cast<uint32_t>(names_.size()), static_cast<uint32_t>(name.size()), options});
  names_ += name;
}

void SymbolTable::add_from_text(uint64_t start, uint64_t size, uint32_t name_offset, Options options) {
  if (name_offset >= names_.size() || !make_room(kBytesPerSymbol)) return;
  entries_.push_back({start, static_cast<uint32_t>(std::min<uint64_t>(size, UINT32_MAX)), name_offset,
                      kUnmeasured, options});
}

std::string_view SymbolTable::name_of(const Entry& entry) const {
  const std::string_view rest = std::string_view(names_).substr(entry.name_offset);
  if (entry.name_size != kUnmeasured) return rest.substr(0, entry.name_size);
  const std::string_view name = rest.substr(0, rest.substr(0, kMaxNameBytes).find('\0'));
  return name.substr(0, std::min(name.find('@'), kMaxNameBytes));
}

void SymbolTable::sort_entries() {
  if (std::ranges::is_sorted(entries_, {}, &Entry::start)) return;
  // Functions are spread evenly over their code, so one pass puts nearly each in its place.
  const auto [lowest, highest] = std::ranges::minmax(entries_, {}, &Entry::start);
  const auto shift =
      std::min(63, static_cast<int>(std::bit_width((highest.start - lowest.start) / entries_.size())) + 2);
  const auto bin_of = [shift, base = lowest.start](const Entry& entry) {
    return (entry.start - base) >> shift;
  };
  std::vector<uint32_t> ends(bin_of(highest) + 1);
  for (const Entry& entry : entries_) ++ends[bin_of(entry)];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0U);
  std::vector<Entry> sorted(entries_.size());
  for (const Entry& entry : entries_) sorted[ends[bin_of(entry)]++] = entry;
  uint32_t begin = 0;
  for (const uint32_t end : ends)
    std::ranges::sort(sorted.begin() + std::exchange(begin, end), sorted.begin() + end, {}, &Entry::start);
  entries_ = std::move(sorted);
}

void SymbolTable::finish() {
  const auto rank = [this](const Entry& entry) {
    const std::string_view name = name_of(entry);
    return std::tuple(entry.size == 0, entry.options.until_next, entry.options.local,
                      name.find_first_not_of('_'), name.size(), name);
  };
  sort_entries();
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
  buckets_ = {entries_, std::mem_fn(&Entry::start)};
  claim_.resize((entries_.size() * sizeof(Entry)) + names_.size() + buckets_.memory());
}

std::optional<Symbol> SymbolTable::find(uint64_t address) const {
  const Entry* entry = buckets_.find(entries_, address, &Entry::start);
  if (entry == nullptr || address - entry->start >= entry->size) return std::nullopt;
  return Symbol{entry->start, name_of(*entry), entry->options.tag};
}

void SymbolTable::prefetch(uint64_t address, LookupStep step) const {
  if (step == LookupStep::bucket) {
    buckets_.prefetch_bucket(address);
  } else if (step == LookupStep::entries) {
    buckets_.prefetch_entries(entries_, address);
  } else if (const Entry* entry = buckets_.find(entries_, address, &Entry::start)) {
    __builtin_prefetch(&names_[entry->name_offset]);
    __builtin_prefetch(&names_[std::min<size_t>(entry->name_offset + 63, names_.size())]);
  }
}

}  // namespace corescope
