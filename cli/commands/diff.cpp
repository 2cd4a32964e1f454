#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "analysis/spikes/spikes.h"
#include "cli/command.h"
#include "cli/option_values.h"
#include "cli/output/difference_report.h"
#include "cli/selection_options.h"
#include "formats/picture/flame_svg.h"
#include "formats/text/console.h"
#include "formats/text/printable.h"

namespace corescope {
namespace {

struct DiffArguments : RecordingArguments {
  OptionText second_path, format, output, top;
  SelectionText base;
  bool json = false;

  std::string chosen_format() const { return output_format(format, json, output); }
  size_t rows() const {
    return static_cast<size_t>(
        number_option("--top", top, 1, 1e9).value_or(chosen_format() == "json" ? 1e9 : 20));
  }

  bool has_base() const {
    return std::ranges::any_of(kSelectionFlags,
                               [this](const SelectionFlag& flag) { return !(base.*flag.field).empty(); });
  }

  /// The selection, with what the --base flags change in it.
  RecordingArguments before() const {
    RecordingArguments result{path, selection};
    if (base.names_a_time()) result.selection.from = result.selection.to = result.selection.at = {};
    for (const SelectionFlag& flag : kSelectionFlags) {
      if (!(base.*flag.field).empty()) result.selection.*flag.field = base.*flag.field;
    }
    return result;
  }
};

void report(const DiffArguments& arguments, const Difference& difference, const std::string& before,
            const std::string& after) {
  const std::string format = arguments.chosen_format();
  const size_t top = arguments.rows();
  if (format == "svg") {
    write_result(flame_svg(difference.flame, fmt::format("{}, against {}", after, before), difference.notes),
                 arguments.output);
  } else if (format == "folded") {
    write_result(difference_folded(difference.flame), arguments.output);
  } else if (format == "json") {
    write_result(json_text(difference_json(difference, top)), arguments.output);
  } else {
    write_result(fmt::format("Before: {}\nAfter:  {}\n{}", before, after, difference_text(difference, top)) +
                     notes_for_file(difference.notes, arguments.output),
                 arguments.output);
  }
  std::ranges::for_each(difference.notes, print_warning);
}

void compare_with_usual(const DiffArguments& arguments, OpenSelection& selection) {
  selection.need_times("usual behaviour to compare with");
  if (!arguments.selection.names_a_time()) {
    const std::vector<Spike> spikes = find_spikes(selection.recording, selection.query).spikes;
    if (spikes.empty() || spikes.front().is_constant)
      throw Error(
          "there is no spike to compare with the usual; choose a time with --at, or give a second recording");
    selection.query = query_of(spikes.front(), selection.query);
    print_notice("comparing the first spike; --at, or --from and --to, choose another time");
  }
  report(arguments,
         build_difference(usual_side(selection.recording, selection.query),
                          {selection.recording, selection.query}),
         "the same in the minute before and the minute after", selection.title());
}

std::string title_with_path(const OpenSelection& side) {
  return side.recording.latest_header().fact("hostname").empty()
             ? side.title()
             : printable(side.recording.path()) + ", " + side.title();
}

int run_diff(const DiffArguments& arguments) {
  // Bad usage is told before a long import.
  arguments.chosen_format();
  arguments.rows();
  const auto open = [&arguments](const RecordingArguments& side) {
    auto selection = std::make_unique<OpenSelection>(side);
    selection->need_samples();
    selection->recording.check_output(arguments.output.value_or("-"));
    return selection;
  };
  const auto before = open(arguments.before());
  if (!arguments.second_path && !arguments.has_base()) {
    compare_with_usual(arguments, *before);
  } else if (arguments.second_path) {
    const auto after = open({arguments.second_path, arguments.selection});
    report(arguments, build_difference({before->recording, before->query}, {after->recording, after->query}),
           title_with_path(*before), title_with_path(*after));
  } else {
    const std::string title = before->title();
    const Query base = std::exchange(
        before->query, resolve_selection(arguments.selection, before->recording, before->style));
    report(arguments, build_difference({before->recording, base}, {before->recording, before->query}), title,
           before->title());
  }
  return 0;
}

}  // namespace

Command diff_command() {
  const auto given = std::make_shared<DiffArguments>();
  std::vector<Option> options = given->options();
  options.insert(options.begin() + 1,
                 {{"AFTER", "", "A second recording, to compare with the first", &given->second_path},
                  {"--format", "text|folded|svg",
                   "The default follows the extension of -o, and is otherwise text", &given->format},
                  {"-o,--output", "FILE", "Write to this file", &given->output},
                  {"--top", "N", "List this many functions (default 20, and all in JSON)", &given->top},
                  {"--json", "", "Print JSON", &given->json}});
  for (const SelectionFlag& flag : kSelectionFlags) {
    if (flag.is_for_import || flag.name == "tz" || flag.name == "event") continue;
    options.push_back({fmt::format("--base-{}", flag.name), std::string(flag.value),
                       fmt::format("In place of --{}", flag.name), &(given->base.*flag.field), false,
                       "For the side before"});
  }
  return {"diff", "Compare two selections or recordings, or one selection with the usual", std::move(options),
          [given] { return run_diff(*given); }};
}

}  // namespace corescope
