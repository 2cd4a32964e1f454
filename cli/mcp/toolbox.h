#pragma once

#include "cli/mcp/tool.h"
#include "cli/mcp/tool_wording.h"

namespace corescope {

/// The tools, as the protocol lists and calls them. Any thread may use it.
class Toolbox {
 public:
  explicit Toolbox(Evidence& evidence);

  Json list() const;
  /// Null if there is none.
  const Tool* find(std::string_view name) const;
  /// The protocol's result, which may say that the tool failed. Throws `InvalidArguments`.
  Json call(const Tool& tool, const Json& arguments, const std::stop_token& stop) const;

 private:
  std::vector<Parameter> parameters_of(const Tool& tool) const;
  Json answer_for_selection(const Tool& tool, const Json& arguments, const std::stop_token& stop,
                            std::string& png) const;
  Json answer_for_recording(const Tool& tool, const SelectionText& selection, SelectionCall call,
                            const std::stop_token& stop, std::string& png) const;

  Evidence& evidence_;
  ToolWording words_;
  std::vector<Tool> tools_;
};

Json failed_tool_result(const std::string& message);

}  // namespace corescope
