#include "recorder/control/memory_budget.h"

#include "formats/error.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

constexpr uint64_t kMebibyte = uint64_t{1} << 20;
/// The program and its libraries, the kernel's symbols, the compressors, the counters and the allocator's
/// slack.
constexpr uint64_t kFixedBytes = 32 * kMebibyte;
constexpr uint64_t kLeastToDivide = 24 * kMebibyte;

}  // namespace

uint64_t default_memory(size_t cpus) { return (256 + (2 * (std::max<size_t>(cpus, 8) - 8))) * kMebibyte; }

size_t ring_memory(uint64_t total) { return std::min(total / 5 * 2, 128 * kMebibyte); }

MemoryBudget divide_memory(uint64_t total, size_t rings, bool is_tracing) {
  if (total < kFixedBytes + rings + kLeastToDivide) {
    throw Error("--max-memory {} is too little, since the rings of this many CPUs take {}; give at least {}",
                format_size(total), format_size(rings), format_size(2 * (kFixedBytes + rings)));
  }
  const auto percent = [rest = total - kFixedBytes - rings](size_t share) { return rest / 100 * share; };
  MemoryBudget budget;
  budget.symbolizer = {.tables = percent(is_tracing ? 18 : 36),
                       .jit_names = percent(is_tracing ? 4 : 9),
                       .processes = percent(7),
                       .dictionary = percent(12)};
  // This limit keeps 96 busy CPUs under 100 MB. Their segments end sooner for it, and take 8% more space.
  budget.dictionary = std::min<size_t>(percent(10), 16 * kMebibyte);
  // Less than half of the table, so that one process never has all of that.
  budget.snapshots = percent(3);
  budget.queue = {.stacks = percent(17), .samples = percent(20), .everything = percent(24)};
  budget.waiting_samples = percent(12);
  budget.side_records = percent(is_tracing ? 10 : 4);
  budget.unwritten = percent(5);
  budget.trace_rings = percent(is_tracing ? 9 : 0);
  budget.trace_records = percent(is_tracing ? 8 : 0);
  return budget;
}

}  // namespace corescope
