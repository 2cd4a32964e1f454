// Lays waits out on the slots of a stretch.
#pragma once

#include "analysis/spikes/programs.h"

namespace corescope {

/// The time in a run queue that a wait stands for, be it a wait for a CPU or the end of a sleep.
Nanos queue_time_of(const SeenWait& wait);

/// The part of `time` that lies in `within`, if it is spread as the wait's weight is.
Nanos part_in(const SeenWait& wait, Nanos time, WallInterval within);

/// How many threads waited in each slot, if each wait stands for the time that `time_of` gives.
SlotSeries waiting_series(const TickTable& table, std::span<const NumberedWait> waits,
                          Nanos (*time_of)(const SeenWait&));

}  // namespace corescope
