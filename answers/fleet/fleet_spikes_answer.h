#pragma once

#include "answers/fleet/census_words.h"
#include "answers/spikes_answer.h"
#include "fleet/questions/fleet_spikes.h"

namespace corescope {

/// A fleet may have millions, so no answer lists more.
inline constexpr size_t kMostFleetSpikes = 100'000;

struct FleetSpikesAnswer : Answer {
  FleetSpikes found;
  Census census;
  size_t listed_stacks = 0;
};

FleetSpikesAnswer answer_spikes(const FleetScope& scope, const SpikesRequest& request);

Json spiking_stack_json(const SpikingStack& stack);
Json fleet_spike_json(const FleetSpike& spike);
Json spikes_json(const FleetSpikesAnswer& answer);

}  // namespace corescope
