#pragma once

#include "analysis/query/query.h"
#include "analysis/reading/inquiry.h"
#include "analysis/views/stack_merger.h"

namespace corescope {

/// What matches a query in one segment.
struct SegmentTally {
  std::shared_ptr<const Dictionary> dictionary;  ///< Null if nothing does.
  /// Threads of one name share a flame graph's tower, so one of them stands for all here.
  std::vector<StackTally> stacks;
  /// By thread id, and one more for ids that damage has made unknown.
  std::vector<FlameValue> threads;
  /// Whether they match or not.
  std::array<uint64_t, kSampleKinds> all_by_kind{};
  /// Those of them that the query's choice of threads and stacks leaves out.
  std::array<uint64_t, kSampleKinds> filtered_by_kind{};
  uint64_t lightest = UINT64_MAX;
  uint64_t heaviest = 0;
};

SegmentTally tally_segment(const Inquiry& inquiry, const Segment& segment, const Query& query,
                           WallInterval except);

}  // namespace corescope
