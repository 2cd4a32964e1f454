#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "analysis/sources/output_guard.h"
#include "answers/fleet/fleet_stacks_answers.h"
#include "cli/command.h"
#include "cli/option_values.h"
#include "cli/output/difference_report.h"
#include "cli/output/results.h"
#include "cli/selection_options.h"
#include "formats/picture/flame_svg.h"
#include "formats/text/console.h"

namespace corescope {
namespace {

struct DiffArguments : RecordingArguments {
  OptionText second_path, format, output, top;
  SelectionText base;
  bool json = false;
};

template <class Typed>
void write_difference(const Typed& answer, const std::string& format, const OptionText& path) {
  if (!answer.choice.empty()) print_notice(answer.choice);
  OutputFile out(path.value_or("-"));
  if (format == "svg") {
    out.write(flame_svg(answer.difference.flame,
                        fmt::format("{}, against {}", answer.title, answer.title_before), answer.notes));
  } else if (format == "folded") {
    write_difference_folded(answer.difference.flame, out);
  } else {
    out.write(format == "json" ? json_text(difference_json(answer))
                               : difference_text(answer) + notes_for_file(answer.notes, path));
  }
  out.finish();
  std::ranges::for_each(answer.notes, print_warning);
}

int run_diff(const DiffArguments& arguments) {
  const std::string format = output_format(arguments.format, arguments.json, arguments.output);
  const auto count = static_cast<size_t>(
      number_option("--top", arguments.top, 1, 1e9).value_or(format == "json" ? 1e9 : 20));
  if (!arguments.second_path &&
      compares_hosts(arguments.path.value_or(""), arguments.selection, arguments.base)) {
    write_difference(
        answer_diff(arguments.open_fleet(arguments.output), {.base = arguments.base, .count = count}), format,
        arguments.output);
    return 0;
  }
  if (!arguments.base.host.empty() || !arguments.base.label.empty())
    throw UsageError(
        "--base-host and --base-label are for one fleet; give its folder or its database's address");
  const RecordingArguments of_base{arguments.path, overlaid(arguments.selection, {.from = arguments.base.from,
                                                                                  .to = arguments.base.to,
                                                                                  .at = arguments.base.at})};
  const bool has_two = arguments.second_path || is_fetched_apart(arguments.path.value_or(""), arguments.base);
  const auto first = has_two ? std::optional(of_base.open()) : std::nullopt;
  std::optional<Inquiry> before;
  if (first) check_output(before.emplace(*first, print_note).recording, arguments.output.value_or("-"));
  const OpenSelection after(
      {arguments.second_path ? arguments.second_path : arguments.path, arguments.selection},
      arguments.output);
  write_difference(answer_diff(after.scope, {arguments.base, before ? &*before : nullptr, count}), format,
                   arguments.output);
  return 0;
}

}  // namespace

Command diff_command() {
  const auto given = std::make_shared<DiffArguments>();
  std::vector<Option> options = given->fleet_options(given->options_with_state());
  options.push_back(given->wakers_option());
  options.insert(options.begin() + 1,
                 {{"AFTER", "", "A second recording, to compare with the first", &given->second_path},
                  {"--format", "text|folded|svg",
                   "The default follows the extension of -o, and is otherwise text", &given->format},
                  {"-o,--output", "FILE", "Write to this file", &given->output},
                  {"--top", "N", "List this many functions (default 20, and all in JSON)", &given->top},
                  {"--json", "", "Print JSON", &given->json}});
  for (const SelectionFlag& flag : kSelectionFlags) {
    if ((flag.use != SelectionFlag::Use::any && flag.name != "host" && flag.name != "label") ||
        flag.name == "tz" || flag.name == "event" || flag.name == "interpreter")
      continue;
    options.push_back({fmt::format("--base-{}", flag.name), std::string(flag.value),
                       fmt::format("In place of --{}", flag.name), &(given->base.*flag.field), false,
                       "For the side before"});
  }
  return {"diff", "Compare two selections or recordings, or one selection with the usual", std::move(options),
          [given] { return run_diff(*given); }};
}

}  // namespace corescope
