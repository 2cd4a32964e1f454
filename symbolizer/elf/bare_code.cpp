#include "symbolizer/elf/bare_code.h"

#include <algorithm>

namespace corescope {
namespace {

/// `covered` is ascending.
void add_gaps(const ElfSection& section, const std::vector<AddressRange>& covered,
              std::vector<AddressRange>& gaps) {
  constexpr size_t kMostGaps = 65536;
  const auto add = [&gaps](uint64_t start, uint64_t end) {
    if (end > start && end - start >= kFunctionAlignment && gaps.size() < kMostGaps)
      gaps.push_back({start, end});
  };
  const uint64_t end = section.address + std::min(section.size, kMaxElfSectionBytes);
  uint64_t reached = section.address;
  auto next = std::ranges::upper_bound(covered, reached, {}, &AddressRange::start);
  if (next != covered.begin()) --next;
  for (; next != covered.end() && next->start < end; ++next) {
    add(reached, next->start);
    reached = std::max(reached, next->end);
  }
  add(reached, end);
}

}  // namespace

BareCode::BareCode(const ElfFile& elf, std::vector<AddressRange> covered,
                   const std::shared_ptr<MemoryShare>& share)
    : claim_(share) {
  if (!std::ranges::is_sorted(covered, {}, &AddressRange::start))
    std::ranges::sort(covered, {}, &AddressRange::start);
  std::vector<AddressRange> gaps;
  for (const ElfSection& section : elf.sections()) {
    if (section.executable && section.name.find("plt") == std::string::npos) add_gaps(section, covered, gaps);
  }
  // Short ones are small functions, unless there are so many that they must be padding.
  constexpr uint64_t kLongestPadding = 63;
  constexpr ptrdiff_t kMostShortGaps = 64;
  const auto is_short = [](AddressRange gap) { return gap.end - gap.start <= kLongestPadding; };
  if (std::ranges::count_if(gaps, is_short) > kMostShortGaps) std::erase_if(gaps, is_short);
  std::ranges::sort(gaps, {}, &AddressRange::start);
  // Code beyond these limits is walked by its frame pointers.
  constexpr uint64_t kMostBytes = uint64_t{16} << 20;
  for (const auto [start, end] : gaps) {
    if (end - start <= kMostBytes - claim_.bytes() && claim_.grow(end - start))
      stretches_.emplace_back(start, elf.read_at_address(start, end - start));
  }
}

MemoryCopy BareCode::around(uint64_t address) const {
  const auto after =
      std::ranges::upper_bound(stretches_, address, {}, [](const auto& stretch) { return stretch.first; });
  if (after == stretches_.begin()) return {};
  const MemoryCopy code{after[-1].first, after[-1].second};
  return code.holds(address) ? code : MemoryCopy{};
}

}  // namespace corescope
