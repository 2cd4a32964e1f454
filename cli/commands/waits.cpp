#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "cli/option_values.h"
#include "cli/output/results.h"
#include "cli/output/wait_report.h"
#include "cli/selection_options.h"

namespace corescope {
namespace {

struct WaitsArguments : RecordingArguments {
  OptionText top, depth;
  bool idle = false;
  bool json = false;
};

int run_waits(WaitsArguments arguments) {
  const auto groups =
      static_cast<size_t>(number_option("--top", arguments.top, 1, 1e5).value_or(arguments.json ? 1000 : 10));
  const auto frames = static_cast<size_t>(
      number_option("--depth", arguments.depth, 1, 1e6).value_or(arguments.json ? 1e6 : 5));
  arguments.selection.state = {"waiting"};
  if (arguments.idle) arguments.selection.idle_waits = {"shown"};
  const OpenSelection opened(arguments);
  opened.scope.need_state();
  const WaitsAnswer answer = answer_waits(opened.scope, {groups, arguments.json ? SIZE_MAX : 1});
  write_result(arguments.json ? json_text(waits_json(answer, frames))
                              : waits_text(answer, opened.scope.style, frames));
  print_remarks(answer);
  return 0;
}

}  // namespace

Command waits_command() {
  const auto given = std::make_shared<WaitsArguments>();
  std::vector<Option> options = given->options_with_state();
  std::erase_if(options,
                [](const Option& option) { return option.names == "--state" || option.names == "--kind"; });
  options.insert(
      options.begin() + 1,
      {{"--top", "N", "List this many groups of threads that waited together (default 10, and 1000 in JSON)",
        &given->top},
       {"--depth", "N", "The innermost frames of each stack (default 5, and all in JSON)", &given->depth},
       {"--idle", "", "Include idle waits", &given->idle},
       {"--json", "", "Print JSON", &given->json}});
  return {"waits", "Rank the threads that were stuck: why, at which stack, and behind whom",
          std::move(options), [given] { return run_waits(*given); }};
}

}  // namespace corescope
