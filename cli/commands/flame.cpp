#include <nlohmann/json.hpp>

#include <numeric>

#include "cli/option_values.h"
#include "cli/output/profile_report.h"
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

void warn_if_empty(const Profile& profile) {
  if (profile.tree.total().samples != 0) return;
  const uint64_t idle = profile.all_by_kind[index_of(SampleKind::idle)];
  const bool all_idle = idle != 0 && std::accumulate(profile.all_by_kind.begin(), profile.all_by_kind.end(),
                                                     uint64_t{0}) == idle;
  print_warning(all_idle ? "the selection is all idle; --idle shows idle stacks"
                         : "no sample matches the selection");
}

int run_flame(const FlameArguments& arguments) {
  const std::string format = output_format(arguments.format, arguments.json, arguments.output);
  const double min_percent = number_option("--min-percent", arguments.min_percent, 0, 100).value_or(1);
  OpenSelection selection(arguments);
  selection.recording.check_output(arguments.output.value_or("-"));
  selection.need_samples();
  if (arguments.idle) selection.query.kinds |= only(SampleKind::idle);
  const Profile profile = build_profile(selection.recording, selection.query);
  const std::vector<std::string> caveats = describe_caveats(profile.caveats);
  std::ranges::for_each(caveats, print_warning);
  warn_if_empty(profile);
  if (format == "folded") {
    if (profile.weights_differ && !arguments.weights) {
      print_warning(
          "these samples differ in weight, so their counts are not proportional; --weights prints weights");
    }
    write_result(folded_text(profile.tree, arguments.weights ? &FlameValue::weight : &FlameValue::samples),
                 arguments.output);
  } else if (format == "svg") {
    write_result(flame_svg(profile.tree, selection.title(), caveats), arguments.output);
  } else if (format == "json") {
    write_result(json_text(profile_json(profile, selection.query, selection.recording)), arguments.output);
  } else {
    write_result(
        profile_text(profile, selection.title(), min_percent) + notes_for_file(caveats, arguments.output),
        arguments.output);
  }
  return 0;
}

}  // namespace

Command flame_command() {
  const auto given = std::make_shared<FlameArguments>();
  std::vector<Option> options = given->options();
  options.insert(
      options.begin() + 1,
      {
          {"--format", "text|folded|svg", "The default follows the extension of -o, and is otherwise text",
           &given->format},
          {"-o,--output", "FILE", "Write to this file", &given->output},
          {"--idle", "", "Include idle stacks", &given->idle},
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
