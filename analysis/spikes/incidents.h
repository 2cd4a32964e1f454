#pragma once

#include "analysis/spikes/spikes.h"

namespace corescope {

/// Joins related spikes into incidents, and puts all in their order. Incidents come first, each with the
/// spike that set it off before the rest. Then comes the largest spike of each habit, and then its repeats. A
/// spike that only waited for an incident becomes one of those that this held up.
void rank_as_incidents(std::vector<Spike>& spikes);

}  // namespace corescope
