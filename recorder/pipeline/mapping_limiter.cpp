#include "recorder/pipeline/mapping_limiter.h"

#include <absl/hash/hash.h>

#include <algorithm>

#include "symbolizer/process/address_space.h"

namespace corescope {
namespace {

/// No program starts with so many. If code runs in the rest, the process's map is read again.
constexpr size_t kMostOfOneProcess = 2000;

/// Equal for mappings that give the same names at the same address. Generated code goes by its address alone.
size_t hash_of_code(const MmapRecord& mmap) {
  if (is_anonymous(mmap.path)) return 0;
  return absl::HashOf(mmap.path, mmap.identity.inode, mmap.identity.build_id, mmap.start - mmap.file_offset);
}

}  // namespace

void MappingLimiter::Mapper::look_for_swap(const MmapRecord& mmap, SkippedMappingsRecord& skipped) {
  // The kernel hands out an address again soon after it is freed, so old ones can be forgotten.
  if (recent.size() >= 2 * kMostOfOneProcess) recent = {};
  const size_t code = hash_of_code(mmap);
  const uint64_t end = mmap.start + mmap.length;
  recent.for_each_in(mmap.start, end, [&](const auto& range) {
    if (range.value == code) return;
    skipped.swapped_start = std::min(skipped.swapped_start, mmap.start);
    skipped.swapped_end = std::max(skipped.swapped_end, end);
  });
  recent.assign(mmap.start, mmap.length, code);
}

bool MappingLimiter::admit(const MmapRecord& mmap, MonoTime time, std::vector<PerfRecord>& records) {
  Mapper& mapper = mappers_[mmap.pid];
  if (++mapper.count < kMostOfOneProcess) return true;
  if (mapper.count == kMostOfOneProcess) {
    SkippedMappingsRecord first{mmap.pid, mmap.start, mmap.start, time};
    for (const PerfRecord& record : records) {
      const auto* admitted = std::get_if<MmapRecord>(&record.body);
      if (admitted != nullptr && admitted->pid == mmap.pid) mapper.look_for_swap(*admitted, first);
    }
    mapper.skipped_at = records.size();
    records.push_back({time, {}, first});
  }
  PerfRecord& record = records[mapper.skipped_at];
  auto& skipped = std::get<SkippedMappingsRecord>(record.body);
  // The rings are read one after the other, and not in time order.
  record.time = std::min(record.time, time);
  skipped.last_time = std::max(skipped.last_time, time);
  skipped.start = std::min(skipped.start, mmap.start);
  skipped.end = std::max(skipped.end, mmap.start + mmap.length);
  mapper.look_for_swap(mmap, skipped);
  return false;
}

}  // namespace corescope
