#include "cli/mcp/tool_wording.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "answers/json/values.h"
#include "formats/text/quantities.h"

namespace corescope {

std::string ToolWording::parameter(std::string_view name) const {
  return fmt::format("`{}`", absl::StrReplaceAll(std::string(name), {{"-", "_"}}));
}

std::string ToolWording::name_of(AnswerKind kind) const {
  constexpr std::array kTools = {"heatmap", "hot_stacks", "cpu_load", "heatmap", "hosts"};
  return fmt::format("`{}`", kTools[index_of(kind)]);
}

std::string ToolWording::call_for(const FurtherLook& look, const Recording& recording) const {
  constexpr std::array kTools = {"hot_stacks", "diff", "replay", "frequency", "numa", "waits"};
  const Query& query = look.query;
  Json arguments = Json::object();
  if (!recording.origin().host.empty()) arguments["host"] = recording.origin().host;
  if (!query.cpus.empty() && query.cpus != std::vector{kUnknownCpu})
    arguments["cpu"] = format_cpu_list(query.cpus);
  if (has_recording_)
    arguments.update({{"from", exact_spelling(query.span.start)}, {"to", exact_spelling(query.span.end)}});
  if (query.kinds.count() == 1) arguments["kind"] = describe_kinds(query.kinds);
  if (recording.events().size() > 1) arguments["event"] = query.event;
  if (!query.pids.empty()) arguments["pid"] = query.pids;
  if (!query.tids.empty()) arguments["tid"] = query.tids;
  // A tool takes one of each. The last comm is the text as it was given, with its commas.
  if (!query.comms.empty()) arguments["comm"] = query.comms.back();
  if (!query.cgroups.empty()) arguments["cgroup"] = query.cgroups.back();
  for (const WorkloadFilter& filter : kWorkloadFilters) {
    if (const std::vector<std::string>& names = query.*filter.wanted; !names.empty())
      arguments[std::string(filter.key())] = fmt::to_string(fmt::join(names, ","));
  }
  if (query.wants_waits() && look.view == FurtherLook::View::stacks)
    arguments["state"] = kThreadStateNames[index_of(query.state)];
  if (!query.match.empty()) arguments["match"] = query.match;
  if (!query.hide.empty()) arguments["hide"] = query.hide;
  return fmt::format("`{}` with {}", kTools[index_of(look.view)], json_line(arguments));
}

}  // namespace corescope
