#pragma once

#include "answers/flame_answer.h"
#include "answers/fleet/fleet_scope.h"
#include "cli/mcp/evidence.h"
#include "cli/mcp/parameters.h"

namespace corescope {

/// One call of a tool that takes a selection.
struct SelectionCall {
  const Json& arguments;
  size_t limit = 0;
  SelectionText base;  ///< What is selected otherwise on the side before, for a comparison.
  Answer answer;       ///< What all results have is made of this.
  std::vector<std::string> notes;
  std::string png;

  /// Keeps what all answers have, and hands the whole on.
  template <class Typed>
  Typed take(Typed typed) {
    answer = static_cast<const Answer&>(typed);
    return typed;
  }
  /// Notes it if there are more of something than `limit`.
  void note_cut(std::string_view what, size_t count);
};

struct ToolCall : SelectionCall {
  const AnswerScope& scope;
  const Inquiry* of_base = nullptr;  ///< If the side before was opened on its own.
};

struct FleetCall : SelectionCall {
  const FleetScope& scope;
  NoteSink warn;
};

/// What a tool needs of a capture, beside samples and counters.
enum class Capture : uint8_t { plain, scheduler, interrupts, disks, hardware };

struct Tool {
  std::string_view name;
  std::string_view title;
  std::string_view description;
  /// The JSON type of each key of its result, beside those that all results have. With "?" it may be null.
  std::vector<std::pair<std::string_view, std::string_view>> results;
  std::function<Json(ToolCall&)> answer;
  Capture capture = Capture::plain;
  std::vector<Parameter> parameters;
  /// In place of `answer`, for one that takes no selection.
  std::function<Json(const Json&, Evidence&, const Wording&)> answer_of_host;
  /// In place of `answer`, for a call about many hosts; and what the description then goes on with.
  std::function<Json(FleetCall&)> answer_of_fleet;
  std::string_view fleet_description;
  /// Which of the two answers a call gets, by the fleet, the selection and that of the side before.
  bool (*is_for_fleet)(const std::string&, const SelectionText&, const SelectionText&) =
      [](const std::string& fleet, const SelectionText& text, const SelectionText&) {
        return is_about_many_hosts(fleet, text);
      };

  bool takes_selection() const { return answer || answer_of_fleet; }
};

Tool capabilities_tool();
Tool run_queue_tool();
std::vector<Tool> sample_tools();
std::vector<Tool> counter_tools();
/// Lets some of those answer for many hosts, and adds the tool that lists them.
void add_fleet_tools(std::vector<Tool>& tools);

Json hot_stacks_result(SelectionCall& call, const FlameAnswer& answer);

}  // namespace corescope
