#pragma once

#include "answers/explain_answer.h"
#include "answers/spikes_answer.h"

namespace corescope {

std::string spikes_text(const SpikesAnswer& answer, const TimeStyle& style);
std::string explanation_text(const ExplainAnswer& answer, const TimeStyle& style,
                             const std::string& of_fleet = {});

/// "14:03:07.250 kernel: eth0: reset".
std::string mark_text(const WallMark& mark, const TimeStyle& style);

}  // namespace corescope
