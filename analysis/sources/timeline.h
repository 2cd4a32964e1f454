#pragma once

#include <span>
#include <string>

#include "formats/model/time.h"

namespace corescope {

struct SegmentClock {
  std::string boot_id;  ///< Empty if unknown.
  MonoInterval span;
  ClockPair clock;
};

/// Makes one timeline of segments, given in the order in which they were written, whose wall clock was
/// stepped. Each keeps the wall time that its host had, so that it agrees with the host's logs, unless that
/// would put it out of order. It then takes the clock of a later segment of its boot, as the corrected one.
void reconcile_clocks(std::span<SegmentClock> segments);

}  // namespace corescope
