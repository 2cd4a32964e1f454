#pragma once

#include "analysis/replay/replay.h"
#include "cli/output/results.h"

namespace corescope {

/// The turns and marks, a line each, with the time at which each is due.
std::vector<std::pair<WallTime, std::string>> replay_lines(const Replay& replay, const TimeStyle& style,
                                                           size_t frames);

std::string replay_counters_text(const Replay& replay, const TimeStyle& style);

/// Stacks keep their innermost `frames`.
Json replay_json(const Replay& replay, const Query& query, const Recording& recording, size_t frames);

}  // namespace corescope
