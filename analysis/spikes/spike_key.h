// What makes two spikes "the same stack", on any host.
#pragma once

#include "analysis/spikes/spikes.h"

namespace corescope {

/// The spike's typical stack, after the name of its process. That has no digits, since `kworker/3:1` and
/// `python3.11` are the same programs elsewhere. Empty for a stall, which finds its stack by chance.
std::vector<FlameName> spike_frames(const Spike& spike);

/// Of those frames up to the spike's function: what that calls differs by chance. Empty if there are none.
std::optional<uint64_t> spike_key(const Spike& spike);

}  // namespace corescope
