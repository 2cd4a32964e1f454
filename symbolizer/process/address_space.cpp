#include "symbolizer/process/address_space.h"

#include <algorithm>
#include <vector>

namespace corescope {

bool is_anonymous(std::string_view path) {
  return path.empty() || path == "//anon" || path.starts_with("[anon") || path == "[heap]" ||
         path.starts_with("[stack") || path.starts_with("/dev/zero") || path.starts_with("/anon_hugepage") ||
         path.starts_with("/SYSV");
}

bool may_hold_moved_code(std::string_view path) {
  return is_anonymous(path) || path.starts_with("/memfd:") ||
         (path.ends_with(" (deleted)") && path.find("huge") != std::string_view::npos);
}

void AddressSpace::map(std::shared_ptr<Mapping> mapping) {
  const MmapRecord& record = mapping->record;
  std::vector<Range> copies;
  if (may_hold_moved_code(record.path)) {
    ranges_.for_each_in(record.start, record.start + record.length, [&](const Range& old) {
      const bool is_inherited = old.value->origin && !old.value->is_suspected_copy;
      const Mapping& before = is_inherited ? *old.value->origin : *old.value;
      if (!before.record.path.starts_with('/') || may_hold_moved_code(before.record.path)) return;
      const uint64_t start = std::max(old.start, record.start);
      const uint64_t end = std::min(old.end, record.start + record.length);
      Mapping origin{before.record, before.mapped_at};
      origin.replaced_at = is_inherited ? before.replaced_at : mapping->mapped_at;
      origin.record.file_offset += start - origin.record.start;
      origin.record.start = start;
      origin.record.length = end - start;
      copies.push_back({start, end, std::make_shared<Mapping>(*mapping)});
      copies.back().value->origin = std::make_shared<const Mapping>(std::move(origin));
    });
  }
  const uint64_t start = record.start;
  const uint64_t length = record.length;
  assign(start, length, std::move(mapping));
  for (Range& copy : copies) assign(copy.start, copy.end - copy.start, std::move(copy.value));
}

void AddressSpace::assign(uint64_t start, uint64_t length, std::shared_ptr<Mapping> mapping) {
  ranges_.assign(start, length, std::move(mapping));
  if (ranges_.size() >= join_at_) join_anonymous();
}

void AddressSpace::join_anonymous() {
  std::vector<Range> runs;
  bool is_in_run = false;
  ranges_.for_each([&](const Range& range) {
    const bool continues =
        std::exchange(is_in_run, is_anonymous(range.value->record.path) && !range.value->origin);
    if (is_in_run && continues) runs.back().end = range.end;
    if (is_in_run && !continues) runs.push_back(range);
  });
  for (Range& run : runs) ranges_.assign(run.start, run.end - run.start, std::move(run.value));
  join_at_ = std::max(kManyRanges, 2 * ranges_.size());
}

void AddressSpace::keep_only(size_t count) {
  std::vector<const Range*> ranked;
  ranges_.for_each([&ranked](const Range& range) { ranked.push_back(&range); });
  if (ranked.size() <= count) return;
  std::ranges::nth_element(ranked, ranked.begin() + static_cast<ptrdiff_t>(count), std::greater(),
                           [](const Range* range) {
                             return std::pair(range->value->module != nullptr, range->end - range->start);
                           });
  ranked.resize(count);
  AddressSpace kept;
  for (const Range* range : ranked)
    kept.ranges_.assign(range->start, range->end - range->start, range->value);
  *this = std::move(kept);
}

size_t AddressSpace::memory() const {
  size_t bytes = sizeof *this;
  ranges_.for_each([&bytes](const Range& range) {
    bytes += kBytesPerRange + (range.value->memory() / static_cast<size_t>(range.value.use_count()));
  });
  return bytes;
}

}  // namespace corescope
