#pragma once

#include "answers/replay_answer.h"

namespace corescope {

/// The turns and marks, a line each, with the time at which each is due.
std::vector<std::pair<WallTime, std::string>> replay_lines(const ReplayAnswer& answer,
                                                           const TimeStyle& style);

/// Those under the title, and then the counters.
std::string replay_text(const ReplayAnswer& answer, const TimeStyle& style);

}  // namespace corescope
