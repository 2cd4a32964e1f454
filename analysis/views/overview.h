#pragma once

#include <vector>

#include "analysis/reading/inquiry.h"

namespace corescope {

/// What a whole recording holds.
struct Overview {
  uint64_t samples = 0;            ///< Of every event, idle too.
  std::vector<uint64_t> by_event;  ///< In the order of the recording's events.
  std::array<uint64_t, kSampleKinds> by_kind{};
  std::array<uint64_t, kRootNodes> by_stack_end{};
  std::vector<WallGap> gaps;
  uint64_t lost = 0;                   ///< Those whose number is known.
  std::vector<WallInterval> recorded;  ///< Stretches without a break.
  uint64_t bytes = 0;
  uint64_t dictionary_bytes = 0;
  uint64_t sample_bytes = 0;
  uint64_t counter_bytes = 0;  ///< With marks.
  uint64_t trace_bytes = 0;
  uint64_t wait_bytes = 0;
  uint64_t footer_bytes = 0;
  size_t unsealed = 0;
};

/// Checks every checksum on the way, so the counts are of samples that can really be read.
Overview build_overview(const Inquiry& inquiry);

}  // namespace corescope
