#include "symbolizer/elf/bare_code.h"

#include <algorithm>

namespace corescope {

BareCode::BareCode(const ElfFile& elf, std::vector<AddressRange> covered,
                   const std::shared_ptr<MemoryShare>& share)
    : claim_(share) {
  if (!std::ranges::is_sorted(covered, {}, &AddressRange::start))
    std::ranges::sort(covered, {}, &AddressRange::start);
  for (const ElfSection& section : elf.sections()) {
    if (!section.executable || section.name.find("plt") != std::string::npos) continue;
    const uint64_t end = section.address + std::min(section.size, kMaxElfSectionBytes);
    uint64_t reached = section.address;
    auto next = std::ranges::upper_bound(covered, reached, {}, &AddressRange::start);
    if (next != covered.begin()) --next;
    for (; next != covered.end() && next->start < end; ++next) {
      keep(elf, section, {reached, next->start});
      reached = std::max(reached, next->end);
    }
    keep(elf, section, {reached, end});
  }
  std::ranges::sort(stretches_, {}, [](const auto& stretch) { return stretch.first; });
}

void BareCode::keep(const ElfFile& elf, const ElfSection& section, AddressRange range) {
  // Anything shorter is padding between functions.
  constexpr uint64_t kShortest = 64;
  // Code beyond this is walked by its frame pointers.
  constexpr uint64_t kMostBytes = uint64_t{16} << 20;
  constexpr uint64_t kMostStretches = 4096;
  if (range.end < range.start + kShortest || stretches_.size() == kMostStretches) return;
  const uint64_t bytes = range.end - range.start;
  if (bytes > kMostBytes - claim_.bytes() || !claim_.grow(bytes)) return;
  stretches_.emplace_back(range.start, elf.read(section, range.start - section.address, bytes));
}

MemoryCopy BareCode::around(uint64_t address) const {
  const auto after =
      std::ranges::upper_bound(stretches_, address, {}, [](const auto& stretch) { return stretch.first; });
  if (after == stretches_.begin()) return {};
  const MemoryCopy code{after[-1].first, after[-1].second};
  return code.holds(address) ? code : MemoryCopy{};
}

}  // namespace corescope
