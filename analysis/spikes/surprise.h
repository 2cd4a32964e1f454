// Holds each spike against all others of the time that was searched.
#pragma once

#include "analysis/spikes/spikes.h"

namespace corescope {

/// Sets how often the like of each happened, whether it is unusual or may be a cause, and its score.
void judge_surprise(std::vector<Spike>& spikes, WallInterval looked_at);

/// Sets each one's `group`. Groups are in the order of their first spikes.
std::vector<SpikeGroup> group_repeats(std::vector<Spike>& spikes);

/// Spikes for which this is the same are one habit of one program.
std::string habit_of(const Spike& spike);

}  // namespace corescope
