#include "cli/selection_options.h"

#include "formats/text/console.h"
#include "formats/text/printable.h"

namespace corescope {

std::vector<Option> RecordingArguments::options() {
  std::vector<Option> result{{"REC", "", "A recording's folder, or one segment file", &path, true}};
  for (const SelectionFlag& flag : kSelectionFlags) {
    result.push_back({fmt::format("{}--{}", flag.name == "cpu" ? "-C," : "", flag.name),
                      std::string(flag.value), std::string(flag.help), &(selection.*flag.field), false,
                      "Selection"});
  }
  result.push_back({"--utc", "", "Read and show times in UTC, and not in the local zone", &selection.utc,
                    false, "Selection"});
  return result;
}

std::vector<Option> RecordingArguments::path_and_zone_options() {
  std::vector<Option> result = options();
  std::erase_if(result, [](const Option& option) {
    return !option.is_positional() && option.names != "--tz" && option.names != "--utc";
  });
  for (Option& option : result) option.group = "Options";
  return result;
}

OpenSelection::OpenSelection(const RecordingArguments& arguments)
    : recording(arguments.path.value_or(""), print_warning),
      style(time_style_for(arguments.selection, recording)),
      query(resolve_selection(arguments.selection, recording, style)) {}

std::string OpenSelection::title() const {
  const std::string host = recording.latest_header().fact("hostname");
  std::string text = fmt::format("{}{}{}, {}", host, host.empty() ? "" : ", ", describe_cpus(query.cpus),
                                 style.range(query.span));
  if (query.event != "cpu-clock") text += ", " + query.event;
  if (query.kinds != kBusyKinds) text += ", " + describe_kinds(query.kinds);
  if (const std::string filters = describe_filters(query); !filters.empty()) text += ", " + filters;
  return printable(text);
}

}  // namespace corescope
