#include "formats/model/stack_problems.h"

#include <fmt/core.h>

namespace corescope {
namespace {

constexpr std::string_view kBeforeProcess = "stacks of ";
constexpr std::string_view kBeforeReason = " lack the frames of its language: ";

}  // namespace

Mark mark_of(const StackProblem& problem, MonoTime time) {
  constexpr uint8_t kWarningLevel = 4;
  return {time, MarkSource::recorder, kWarningLevel,
          fmt::format("{}{}{}{}", kBeforeProcess, problem.process, kBeforeReason, problem.reason)};
}

std::optional<StackProblem> stack_problem_in(MarkSource source, std::string_view text) {
  if (source != MarkSource::recorder || !text.starts_with(kBeforeProcess)) return std::nullopt;
  text.remove_prefix(kBeforeProcess.size());
  const size_t end = text.find(kBeforeReason);
  if (end == std::string_view::npos) return std::nullopt;
  return StackProblem{std::string(text.substr(0, end)), std::string(text.substr(end + kBeforeReason.size()))};
}

}  // namespace corescope
