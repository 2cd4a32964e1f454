#pragma once

#include <string>
#include <vector>

#include "analysis/spikes/spikes.h"

namespace corescope {

/// A machine under a seeded, varied load, with spikes planted in it.
struct GeneratedRecording {
  uint64_t seed = 1;
  size_t cpus = 96;
  Nanos length = 5min;
  size_t stacks = 50'000;  ///< Distinct, and about 30 frames deep.
  size_t spikes = 0;       ///< Of each pattern in turn, spread over the time.
  bool has_counters = false;
  size_t threads_on_a_core = 4;  ///< Each also runs on the next core.
  /// The hosts of a fleet share it, and so run the same programs and have spikes in the same few stacks.
  std::optional<uint64_t> fleet_seed;

  /// Returns the planted spikes, each with its pattern, span, CPUs and function.
  std::vector<Spike> write_into(const std::string& folder) const;
};

struct SpikeScore {
  size_t planted = 0;
  /// On the right CPU, with the right function, and both ends within 0.2 s.
  size_t found = 0;
  size_t false_alarms = 0;
};

/// Adds to `score`, and returns a line for each spike that was missed or is false.
std::string score_spikes(const std::vector<Spike>& planted, const std::vector<Spike>& reported,
                         SpikeScore& score);

}  // namespace corescope
