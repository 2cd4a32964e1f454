// Sums up a segment's stacks under keys that every host agrees on.
#pragma once

#include "fleet/digests/sample_sums.h"
#include "fleet/rows/rows.h"

namespace corescope {

/// A rollup has about this many entries at most. It bounds what a question about many hosts has to add up.
inline constexpr size_t kMostRolledStacks = 2000;

struct RolledStack {
  uint64_t actor = 0;
  /// Its order in the actor's flame graph: by the thread, and then by its frames.
  std::array<uint64_t, 2> place{};
  size_t source = 0;  ///< Where the caller finds its frames.
  FlameValue value;
};

/// Merges stacks of one place. If more than `most` are left, the light ones are cut into runs of neighbours
/// in the flame graph, and one of each run is drawn by its weight to stand for all. Every frame keeps its
/// expected width and every actor its exact sum. Returns the weight of those runs.
uint64_t thin_out(std::vector<RolledStack>& stacks, size_t most, uint64_t seed);

/// Fills in the digest's rollups, with their actors, their names, their times and any loss of waits. One of
/// what ran that it has already stays. `sums` are those of all the segment's samples, or empty if they are
/// yet to be read.
void add_rollups(const Inquiry& inquiry, const Segment& segment, std::optional<SampleSums> sums,
                 Digest& digest);

}  // namespace corescope
