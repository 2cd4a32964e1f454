#pragma once

// The bytes of the file that keeps the results of searches beside a segment. It is a cache and no format:
// whatever another build of the search wrote is dropped.

#include <string>
#include <string_view>
#include <vector>

#include "analysis/spikes/spikes.h"

namespace corescope {

/// What the scan of one stretch found.
struct KeptSearch {
  std::string event;
  WallTime start;
  uint64_t question = 0;  ///< A hash of all that the result depends on, but for the bytes of the segments.
  uint64_t stamps = 0;    ///< A hash of the segments' stamps, which differ in a copy.
  uint64_t contents = 0;  ///< A hash of their bytes.
  std::vector<Spike> spikes;
};

std::string encode_searches(const std::vector<KeptSearch>& searches);
/// None if the bytes are damaged, or of another build.
std::vector<KeptSearch> decode_searches(std::string_view bytes);

}  // namespace corescope
