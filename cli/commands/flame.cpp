#include <nlohmann/json.hpp>

#include "answers/fleet/fleet_stacks_answers.h"
#include "answers/words/caveat_words.h"
#include "cli/option_values.h"
#include "cli/output/profile_report.h"
#include "cli/output/results.h"
#include "cli/selection_options.h"
#include "formats/picture/flame_svg.h"
#include "formats/text/console.h"
#include "formats/text/folded.h"

namespace corescope {
namespace {

struct FlameArguments : RecordingArguments {
  OptionText format, output, min_percent;
  bool idle = false;
  bool json = false;
  bool weights = false;
};

/// `of_fleet` is null for one recording.
void write_flame(const FlameArguments& arguments, const std::string& format, double min_percent,
                 const FlameAnswer& answer, const Json* of_fleet) {
  const Profile& profile = answer.profile;
  print_remarks(answer);
  OutputFile out(arguments.output.value_or("-"));
  const auto write = [&out](std::string_view piece) { out.write(piece); };
  if (format == "folded") {
    // A count of waits says nothing of their time.
    const bool prints_weights = arguments.weights || answer.query.wants_waits();
    if (profile.weights_differ && !prints_weights)
      print_warning(
          "these samples differ in weight, so their counts are not proportional; --weights prints weights");
    write_folded(profile.stacks, prints_weights ? &FlameValue::weight : &FlameValue::samples, write);
  } else if (format == "json") {
    write_flame_json(answer, write, of_fleet);
  } else {
    std::vector<std::string> notes = of_fleet != nullptr ? answer.notes : describe_caveats(answer.caveats);
    for (const std::string& note : describe_shortening(profile.tree)) print_warning(notes.emplace_back(note));
    write(format == "svg"
              ? flame_svg(profile.tree, answer.title, notes)
              : profile_text(profile, answer.title, min_percent) + notes_for_file(notes, arguments.output));
  }
  out.finish();
}

int run_flame(const FlameArguments& arguments) {
  const std::string format = output_format(arguments.format, arguments.json, arguments.output);
  const double min_percent = number_option("--min-percent", arguments.min_percent, 0, 100).value_or(1);
  if (arguments.is_about_many_hosts()) {
    const FleetFlameAnswer answer = answer_flame(arguments.open_fleet(arguments.output), {arguments.idle});
    const Json keys = fleet_keys_json(answer);
    write_flame(arguments, format, min_percent, answer, &keys);
    return 0;
  }
  // Samples need no time around them, but a later segment may tell of their loss.
  const Reach of_samples = [](size_t) -> Nanos { return 1min; };
  const OpenSelection opened(arguments, arguments.output,
                             arguments.selection.state.empty() ? of_samples : widest_reach);
  write_flame(arguments, format, min_percent, answer_flame(opened.scope, {arguments.idle}), nullptr);
  return 0;
}

}  // namespace

Command flame_command() {
  const auto given = std::make_shared<FlameArguments>();
  std::vector<Option> options = given->fleet_options(given->options_with_state());
  options.push_back(given->wakers_option());
  options.insert(
      options.begin() + 1,
      {
          {"--format", "text|folded|svg", "The default follows the extension of -o, and is otherwise text",
           &given->format},
          {"-o,--output", "FILE", "Write to this file", &given->output},
          {"--idle", "", "Include idle stacks and idle waits", &given->idle},
          {"--min-percent", "PCT", "In text, leave out branches below this share (default 1)",
           &given->min_percent},
          {"--weights", "", "In folded stacks, print weights (nanoseconds, for a clock) and not samples",
           &given->weights},
          {"--json", "", "Print threads, functions and stacks as JSON", &given->json},
      });
  return {"flame", "Show the stacks of a selection: as text, folded or an interactive SVG",
          std::move(options), [given] { return run_flame(*given); }};
}

}  // namespace corescope
