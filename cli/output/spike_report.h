#pragma once

#include "analysis/explain/findings.h"
#include "cli/output/results.h"

namespace corescope {

// Each has the first `count` spikes.
std::string spikes_text(const SpikeReport& report, size_t count, const TimeStyle& style);
Json spikes_json(const SpikeReport& report, size_t count, const Recording& recording);

std::string explanation_text(const Explanation& explanation, const TimeStyle& style);
Json explanation_json(const Explanation& explanation, const Recording& recording);
Json finding_json(const Finding& finding);

Json marks_json(std::span<const WallMark> marks);
/// "14:03:07.250 kernel: eth0: reset".
std::string mark_text(const WallMark& mark, const TimeStyle& style);

}  // namespace corescope
