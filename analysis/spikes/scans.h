// The two sources of spikes. Neither ranks them, nor knows of the time around its own.
#pragma once

#include "analysis/spikes/spikes.h"
#include "analysis/spikes/tick_table.h"

namespace corescope {

/// A core is saturated from this share on, and a machine quiet up to that one.
inline constexpr double kSaturatedShare = 0.75;
inline constexpr double kQuietShare = 0.3;

std::vector<Spike> scan_ticks(const TickTable& table);

/// To the nearest reading, where there are counters and no samples.
std::vector<Spike> scan_counters(const Inquiry& inquiry, WallInterval span);

}  // namespace corescope
