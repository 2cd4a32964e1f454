#include "cli/selection_options.h"

#include "formats/text/console.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {

constexpr const char* kImportGroup = "For other programs' files";

ImportOptions RecordingArguments::import_options() const {
  ImportOptions options = import_options_for(selection);
  options.progress = show_progress;
  return options;
}

std::vector<Option> RecordingArguments::options() {
  std::vector<Option> result{
      {"REC", "", "A recording's folder, a segment, any file that `import` reads, or - for standard input",
       &path, true}};
  for (const SelectionFlag& flag : kSelectionFlags) {
    result.push_back({fmt::format("{}--{}", flag.name == "cpu" ? "-C," : "", flag.name),
                      std::string(flag.value), std::string(flag.help), &(selection.*flag.field), false,
                      flag.is_for_import ? kImportGroup : "Selection"});
  }
  result.push_back({"--utc", "", "Read and show times in UTC, and not in the local zone", &selection.utc,
                    false, "Selection"});
  return result;
}

std::vector<Option> RecordingArguments::path_and_zone_options() {
  std::vector<Option> result = options();
  std::erase_if(result, [](const Option& option) {
    return !option.is_positional() && option.group != kImportGroup && option.names != "--tz" &&
           option.names != "--utc";
  });
  for (Option& option : result) {
    if (option.group != kImportGroup) option.group = "Options";
  }
  return result;
}

OpenSelection::OpenSelection(const RecordingArguments& arguments)
    : recording(arguments.path.value_or(""), print_warning, arguments.import_options()),
      style(time_style_for(arguments.selection, recording)),
      query(resolve_selection(arguments.selection, recording, style)) {}

void OpenSelection::need_times(std::string_view view) const {
  if (!recording.has_times())
    throw Error("{} has no times, and so no {}; `corescope flame` shows its stacks", recording.path(), view);
}

void OpenSelection::need_samples() const {
  if (query.event.empty())
    throw Error(
        "{} has only counters in this time, and so no stacks; `corescope stat` and `corescope heatmap` show "
        "them",
        recording.path());
}

void OpenSelection::warn_of_caveats() const {
  std::ranges::for_each(describe_caveats(caveats()), print_warning);
}

void OpenSelection::write_output(
    const std::string& path, bool is_binary, mode_t mode,
    const std::function<uint64_t(OutputFile&, const WalkProgress&)>& write) const {
  recording.check_output(path);
  OutputFile out(path, mode);
  if (is_binary && out.is_terminal())
    throw UsageError("this is binary data, and the output is a terminal; redirect it, or give -o a file");
  const uint64_t samples = write(out, [&](double share) {
    if (!out.is_terminal()) show_progress("writing " + path, static_cast<uint64_t>(share * 1000), 1000);
  });
  out.finish();
  end_progress();
  warn_of_caveats();
  if (samples == 0 && !query.event.empty()) print_warning("no sample matches the selection");
}

std::string selection_title(const Recording& recording, const Query& query, const TimeStyle& style) {
  const SegmentHeader& header = recording.latest_header();
  const std::string host = header.fact(header.facts.contains("hostname") ? "hostname" : "source");
  std::string text = fmt::format("{}{}{}", host, host.empty() ? "" : ", ", describe_cpus(query.cpus));
  if (recording.has_times()) text += ", " + style.range(query.span);
  if (!query.event.empty() && query.event != "cpu-clock" && query.event != "samples")
    text += ", " + query.event;
  if (query.kinds != kBusyKinds) text += ", " + describe_kinds(query.kinds);
  if (const std::string filters = describe_filters(query); !filters.empty()) text += ", " + filters;
  if (header.facts.contains("selection")) text += ", extracted with only " + header.fact("selection");
  return printable(text);
}

}  // namespace corescope
