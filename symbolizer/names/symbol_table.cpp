#include "symbolizer/names/symbol_table.h"

#include <algorithm>
#include <bit>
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
  build_buckets();
  claim_.resize((entries_.size() * sizeof(Entry)) + names_.size() + (buckets_.capacity() * sizeof(uint32_t)));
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
