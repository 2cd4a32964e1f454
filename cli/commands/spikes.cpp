#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "cli/option_values.h"
#include "cli/output/fleet_report.h"
#include "cli/output/results.h"
#include "cli/output/spike_report.h"
#include "cli/selection_options.h"

namespace corescope {
namespace {

struct SpikesArguments : RecordingArguments {
  OptionText top;
  bool json = false;
};

int run_spikes(const SpikesArguments& arguments) {
  const std::optional<double> given_top = number_option("--top", arguments.top, 1, 1e9);
  if (arguments.is_about_many_hosts()) {
    const FleetScope fleet = arguments.open_fleet();
    const FleetSpikesAnswer answer =
        answer_spikes(fleet, {static_cast<size_t>(given_top.value_or(arguments.json ? 1000 : 20))});
    write_result(arguments.json ? json_text(spikes_json(answer)) : spikes_text(answer, fleet));
    print_remarks(answer);
    return 0;
  }
  const auto top = static_cast<size_t>(given_top.value_or(arguments.json ? 1e9 : 20));
  const OpenSelection opened(arguments);
  const SpikesAnswer answer = answer_spikes(opened.scope, {top});
  write_result(arguments.json ? json_text(spikes_json(answer)) : spikes_text(answer, opened.scope.style));
  print_remarks(answer);
  return 0;
}

}  // namespace

Command spikes_command() {
  const auto given = std::make_shared<SpikesArguments>();
  std::vector<Option> options = given->fleet_options(given->options(), /*takes_stack=*/true);
  options.insert(
      options.begin() + 1,
      {{"--top", "N", "List this many (default 20, and in JSON all, or 1,000 of a fleet)", &given->top},
       {"--json", "", "Print JSON", &given->json}});
  return {"spikes", "Rank what is notable on each core, with its process and function", std::move(options),
          [given] { return run_spikes(*given); }};
}

}  // namespace corescope
