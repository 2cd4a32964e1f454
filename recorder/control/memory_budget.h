#pragma once

#include "recorder/pipeline/drainer.h"
#include "symbolizer/symbolizer.h"

namespace corescope {

inline constexpr uint64_t kLeastMemory = uint64_t{96} << 20;

/// 256 MiB, and 2 MiB for each CPU after the first 8, since each has a ring and brings its own stacks.
uint64_t default_memory(size_t cpus);

/// What the rings of samples may take of `total`.
size_t ring_memory(uint64_t total);

/// The bytes of each thing that can grow. Together with the program itself they add up to --max-memory, so
/// that it holds even when all are full.
struct MemoryBudget {
  SymbolizerLimits symbolizer;
  size_t dictionary = 0;  ///< Where a segment ends. The symbolizer's own limit is higher.
  size_t snapshots = 0;   ///< Of processes, on their way to the table.
  ShedLimits queue;
  size_t waiting_samples = 0;  ///< Part of the queue's.
  size_t side_records = 0;
  size_t unwritten = 0;
  size_t trace_rings = 0;
  size_t trace_records = 0;
};

/// `rings` is what those of samples really take. Throws if too little is left.
MemoryBudget divide_memory(uint64_t total, size_t rings, bool is_tracing);

}  // namespace corescope
