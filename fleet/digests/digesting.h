// Works out what a fleet needs to know of a segment.
#pragma once

#include "fleet/rows/rows.h"

namespace corescope {

uint64_t segment_id(const Segment& segment);

/// Calls `visit` with the digest of each of `segments`, which are in time order. It looks at no time after
/// `horizon`. The host and the version are left for the caller. `earlier` gives a digest of the same bytes
/// that knew less of the time after them, or an empty one.
void make_digests(const Inquiry& inquiry, std::span<const Segment* const> segments, WallTime horizon,
                  const std::function<Digest(const Segment&)>& earlier,
                  const std::function<void(const Segment&, Digest)>& visit);

}  // namespace corescope
