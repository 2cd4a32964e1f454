#include "cli/selection_options.h"

#include <absl/cleanup/cleanup.h>

#include "analysis/sources/output_guard.h"
#include "formats/segment/segment_name.h"
#include "formats/text/console.h"

namespace corescope {

namespace {

constexpr const char* kImportGroup = "For other programs' files";
constexpr const char* kWaitsGroup = "Waits";

void add_flags(std::vector<Option>& options, SelectionText& selection, SelectionFlag::Use use,
               const char* group) {
  for (const SelectionFlag& flag : kSelectionFlags) {
    if (flag.use != use) continue;
    options.push_back({fmt::format("{}--{}", flag.name == "cpu" ? "-C," : "", flag.name),
                       std::string(flag.value), std::string(flag.help), &(selection.*flag.field), false,
                       group});
  }
}

}  // namespace

ImportOptions RecordingArguments::import_options() const {
  ImportOptions options = import_options_for(selection);
  options.progress = show_progress;
  return options;
}

std::vector<Option> RecordingArguments::options() {
  std::vector<Option> result{
      {"REC", "", "A recording's folder, a segment, any file that `import` reads, or - for standard input",
       &path, true}};
  add_flags(result, selection, SelectionFlag::Use::any, "Selection");
  result.push_back({"--utc", "", "Read and show times in UTC, and not in the local zone", &selection.utc,
                    false, "Selection"});
  add_flags(result, selection, SelectionFlag::Use::import, kImportGroup);
  result.push_back({"--host", "NAME", "With a fleet's folder or database for REC: this host of it",
                    &selection.host, false, kFleetGroup});
  add_flags(result, selection, SelectionFlag::Use::database, kFleetGroup);
  return result;
}

std::vector<Option> RecordingArguments::options_with_state() {
  std::vector<Option> result = options();
  add_flags(result, selection, SelectionFlag::Use::waits, kWaitsGroup);
  return result;
}

std::vector<Option> RecordingArguments::fleet_options(std::vector<Option> options, bool takes_stack) {
  options.front().help =
      "A recording, any file that `import` reads, - for standard input, or a fleet's folder or database";
  std::erase_if(options, [](const Option& option) { return option.group == kFleetGroup; });
  for (const auto use :
       {SelectionFlag::Use::host, SelectionFlag::Use::many_hosts, SelectionFlag::Use::database})
    add_flags(options, selection, use, kFleetGroup);
  std::erase_if(options,
                [takes_stack](const Option& option) { return !takes_stack && option.names == "--stack"; });
  return options;
}

std::vector<Option> RecordingArguments::database_options() {
  std::vector<Option> result;
  add_flags(result, selection, SelectionFlag::Use::database, "Options");
  return result;
}

Option RecordingArguments::wakers_option() {
  return {"--wakers",        "",    "Continue the stack of each wait with that of its waker",
          &selection.wakers, false, kWaitsGroup};
}

std::vector<Option> RecordingArguments::path_and_zone_options() {
  std::vector<Option> result = options();
  std::erase_if(result, [](const Option& option) {
    return !option.is_positional() && option.group != kImportGroup && option.group != kFleetGroup &&
           option.names != "--tz" && option.names != "--utc";
  });
  for (Option& option : result) {
    if (option.group == "Selection") option.group = "Options";
  }
  return result;
}

Recording RecordingArguments::open(Reach reach) const {
  return open_as_given(path.value_or(""), selection, import_options(), print_note, reach);
}

FleetScope RecordingArguments::open_fleet(const std::optional<std::string>& output) const {
  if (output && output->ends_with(kSegmentExtension))
    throw Error("{} may be a segment of the fleet; write to another file", *output);
  const absl::Cleanup clear_line = end_progress;
  return {path.value_or(""), selection, shell_wording(),
          [](size_t done, size_t all) { show_progress("reading the hosts", done, all); }};
}

OpenSelection::OpenSelection(const RecordingArguments& arguments, const std::optional<std::string>& output,
                             Reach reach)
    : recording(arguments.open(reach)),
      inquiry(recording, print_note),
      scope(inquiry, arguments.selection, shell_wording()) {
  check_output(recording, output.value_or("-"));
  end_progress();
  std::ranges::for_each(selection_notes(scope.text, recording, scope.query, scope.words), print_warning);
}

}  // namespace corescope
