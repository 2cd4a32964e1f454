// Chooses the segments of a recorder's folder by their names, so that a week of them is never opened.
#pragma once

#include <span>

#include "analysis/query/query.h"
#include "analysis/recording/recording.h"

namespace corescope {

struct SegmentFile {
  uint64_t sequence = 0;
  std::string name;
};

/// Those among a folder's `names` that a recorder wrote, in the order in which it did.
std::vector<SegmentFile> segment_files(std::span<const std::string> names);

// Each takes some of those, and throws if none can be read.

/// The last of `files`, and the two or three hours before it that tell what is usual.
Recording open_history(const std::string& folder, std::span<const SegmentFile> files);
/// As many of the last as hold the time from `since` on. `earlier` is what the last call gave, or null.
Recording open_since(const std::string& folder, std::span<const SegmentFile> files, WallTime since,
                     const Recording* earlier);

/// All threads and CPUs in `span`, by the event that is sampled last.
Query host_query(const Recording& recording, WallInterval span);

}  // namespace corescope
