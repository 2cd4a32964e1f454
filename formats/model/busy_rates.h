#pragma once

#include <span>

#include "formats/model/samples.h"
#include "formats/model/segment_header.h"

// In frequency mode the kernel shortens an event's period until even a lightly loaded CPU reaches the rate of
// samples. Only the weights then tell the load.

namespace corescope {

/// Writes the `busy_rates` of the header's events into its facts, which is how they are stored.
void store_busy_rates(SegmentHeader& header);
/// The reverse. Whatever cannot be read is left out.
void load_busy_rates(SegmentHeader& header);

/// The weight of a sample of that CPU when it is fully busy; 0 if load does not go by weight.
double busy_weight(const EventInfo& event, CpuId cpu);

/// Over those of `cpus` that have one, or over all if `cpus` is empty; 0 if none has. `cpus` is ascending.
double mean_busy_rate(const EventInfo& event, std::span<const CpuId> cpus);

/// Turns one CPU's weighted samples into those that a clock of the event's period would have taken.
class TickResampler {
 public:
  /// Takes the CPU's tracks in time order. The result is valid until the next call.
  std::span<const Sample> ticks_of(const Track& track, const EventInfo& event);

 private:
  double owed_ = 0;  ///< In ticks: the weight so far, less the ticks that were given for it.
  MonoTime last_tick_;
  std::vector<Sample> ticks_;
};

}  // namespace corescope
