#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/model/readings.h"

namespace corescope {

/// Why the stacks of a process lack the frames of its language. The recorder stores it as a mark.
struct StackProblem {
  std::string process;
  std::string reason;  ///< The cause, a semicolon, and the remedy.
};

Mark mark_of(const StackProblem& problem, MonoTime time);

/// Empty for any other mark.
std::optional<StackProblem> stack_problem_in(MarkSource source, std::string_view text);

}  // namespace corescope
