#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "formats/perf/records.h"
#include "symbolizer/process/range_map.h"

namespace corescope {

/// Bounds the mappings that one process adds to a batch. One `SkippedMappingsRecord` stands for the rest.
class MappingLimiter {
 public:
  /// False if the mapping is to be left out. `records` are the batch's so far, which may only grow.
  bool admit(const MmapRecord& mmap, MonoTime time, std::vector<PerfRecord>& records);
  void start_batch() { mappers_.clear(); }

 private:
  struct Mapper {
    size_t count = 0;
    size_t skipped_at = 0;    ///< The place among the records of the one that stands for the rest.
    RangeMap<size_t> recent;  ///< Hashes of what it has mapped. Empty until it passes the bound.

    void look_for_swap(const MmapRecord& mmap, SkippedMappingsRecord& skipped);
  };

  absl::flat_hash_map<Pid, Mapper> mappers_;
};

}  // namespace corescope
