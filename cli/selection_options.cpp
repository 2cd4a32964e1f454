#include "cli/selection_options.h"

#include "analysis/sources/output_guard.h"
#include "answers/selection/opening.h"
#include "formats/text/console.h"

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
    if (flag.use == SelectionFlag::Use::waits) continue;
    result.push_back({fmt::format("{}--{}", flag.name == "cpu" ? "-C," : "", flag.name),
                      std::string(flag.value), std::string(flag.help), &(selection.*flag.field), false,
                      flag.use == SelectionFlag::Use::import ? kImportGroup : "Selection"});
  }
  result.push_back({"--utc", "", "Read and show times in UTC, and not in the local zone", &selection.utc,
                    false, "Selection"});
  return result;
}

constexpr const char* kWaitsGroup = "Waits";

std::vector<Option> RecordingArguments::options_with_state() {
  std::vector<Option> result = options();
  for (const SelectionFlag& flag : kSelectionFlags) {
    if (flag.use != SelectionFlag::Use::waits) continue;
    result.push_back({fmt::format("--{}", flag.name), std::string(flag.value), std::string(flag.help),
                      &(selection.*flag.field), false, kWaitsGroup});
  }
  return result;
}

Option RecordingArguments::wakers_option() {
  return {"--wakers",        "",    "Continue the stack of each wait with that of its waker",
          &selection.wakers, false, kWaitsGroup};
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

Recording RecordingArguments::open() const {
  return open_as_given(path.value_or(""), import_options(), print_note);
}

OpenSelection::OpenSelection(const RecordingArguments& arguments, const std::optional<std::string>& output)
    : recording(arguments.open()),
      inquiry(recording, print_note),
      scope(inquiry, arguments.selection, shell_wording()) {
  check_output(recording, output.value_or("-"));
  end_progress();
  std::ranges::for_each(selection_notes(scope.text, recording, scope.query, scope.words), print_warning);
}

}  // namespace corescope
