#include <nlohmann/json.hpp>

#include "answers/fleet/fleet_incident.h"
#include "cli/command.h"
#include "cli/output/results.h"
#include "cli/output/spike_report.h"
#include "cli/selection_options.h"

namespace corescope {
namespace {

struct ExplainArguments : RecordingArguments {
  bool json = false;
};

int run_explain(const ExplainArguments& arguments) {
  if (arguments.is_about_many_hosts()) {
    const FleetScope fleet = arguments.open_fleet();
    const FleetExplainAnswer answer = answer_explain(fleet, print_note);
    write_result(arguments.json ? json_text(explanation_json(answer))
                                : explanation_text(answer, fleet.style, answer.spread));
    print_remarks(answer);
    return 0;
  }
  const OpenSelection opened(arguments, {}, reach_of_explain);
  const ExplainAnswer answer = answer_explain(opened.scope);
  write_result(arguments.json ? json_text(explanation_json(answer))
                              : explanation_text(answer, opened.scope.style));
  print_remarks(answer);
  return 0;
}

}  // namespace

Command explain_command() {
  const auto given = std::make_shared<ExplainArguments>();
  std::vector<Option> options = given->fleet_options(given->options(), /*takes_stack=*/true);
  options.insert(options.begin() + 1, {"--json", "", "Print JSON", &given->json});
  return {"explain", "Name the cause of an incident, and say what to look at next", std::move(options),
          [given] { return run_explain(*given); }};
}

}  // namespace corescope
