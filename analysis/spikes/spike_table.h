#pragma once

#include "analysis/spikes/spikes.h"
#include "formats/text/table.h"

namespace corescope {

/// The first `count` spikes.
Table spike_table(std::span<const Spike* const> spikes);

/// "12 times every 5.0 s: burst of cron in hash, on CPUs 2-3".
std::string describe_group(const SpikeReport& report, const SpikeGroup& group);

std::vector<CpuId> cpus_of(const SpikeReport& report, const SpikeGroup& group);

}  // namespace corescope
