#pragma once

#include "analysis/views/poor_stacks.h"
#include "answers/json/values.h"

namespace corescope {

/// One line for each fault of each process: its name, the share of its stacks, the reason and the remedy.
std::vector<std::string> describe_poor_stacks(const PoorStacks& stacks);

Json poor_stacks_json(const PoorStacks& stacks);

}  // namespace corescope
