#include "answers/flame_answer.h"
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

int run_flame(const FlameArguments& arguments) {
  const std::string format = output_format(arguments.format, arguments.json, arguments.output);
  const double min_percent = number_option("--min-percent", arguments.min_percent, 0, 100).value_or(1);
  const OpenSelection opened(arguments, arguments.output);
  const FlameAnswer answer = answer_flame(opened.scope, {arguments.idle});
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
    write_flame_json(answer, write);
  } else {
    std::vector<std::string> notes = describe_caveats(answer.caveats);
    for (const std::string& note : describe_shortening(profile.tree)) print_warning(notes.emplace_back(note));
    write(format == "svg"
              ? flame_svg(profile.tree, answer.title, notes)
              : profile_text(profile, answer.title, min_percent) + notes_for_file(notes, arguments.output));
  }
  out.finish();
  return 0;
}

}  // namespace

Command flame_command() {
  const auto given = std::make_shared<FlameArguments>();
  std::vector<Option> options = given->options_with_state();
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
