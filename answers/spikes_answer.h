#pragma once

#include "analysis/spikes/spikes.h"
#include "answers/json/values.h"

namespace corescope {

struct SpikesRequest {
  size_t count = SIZE_MAX;
};

struct SpikesAnswer : Answer {
  SpikeReport report;
  size_t listed = 0;  ///< So many of the first are to be shown.
};

SpikesAnswer answer_spikes(const AnswerScope& scope, const SpikesRequest& request);

/// The most notable spike of the scope, for an answer that was given no time.
std::optional<Spike> first_spike(const AnswerScope& scope);

Json portrait_json(const ThreadPortrait& thread);
Json held_up_json(const HeldUp& victim);
Json held_up_json(std::span<const HeldUp> victims);
/// Null for one that has no stack.
Json stack_key_json(const Spike& spike);
Json spike_json(const Spike& spike);
Json spikes_json(const SpikesAnswer& answer);

}  // namespace corescope
