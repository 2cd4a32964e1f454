#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "cli/output/spike_report.h"
#include "cli/selection_options.h"
#include "formats/text/console.h"

namespace corescope {
namespace {

struct ExplainArguments : RecordingArguments {
  bool json = false;
};

int run_explain(const ExplainArguments& arguments) {
  OpenSelection selection(arguments);
  const Explanation explanation = explain(selection.recording, selection.query);
  selection.query = explanation.query;
  write_result(arguments.json ? json_text(explanation_json(explanation, selection.recording))
                              : selection.title() + "\n\n" + explanation_text(explanation, selection.style));
  std::ranges::for_each(explanation.notes, print_warning);
  return 0;
}

}  // namespace

Command explain_command() {
  const auto given = std::make_shared<ExplainArguments>();
  std::vector<Option> options = given->options();
  options.insert(options.begin() + 1, {"--json", "", "Print JSON", &given->json});
  return {"explain", "Check a selection for the usual causes, and say what to look at next",
          std::move(options), [given] { return run_explain(*given); }};
}

}  // namespace corescope
