#include <nlohmann/json.hpp>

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
  const OpenSelection opened(arguments);
  const ExplainAnswer answer = answer_explain(opened.scope);
  write_result(arguments.json ? json_text(explanation_json(answer))
                              : explanation_text(answer, opened.scope.style));
  print_remarks(answer);
  return 0;
}

}  // namespace

Command explain_command() {
  const auto given = std::make_shared<ExplainArguments>();
  std::vector<Option> options = given->options();
  options.insert(options.begin() + 1, {"--json", "", "Print JSON", &given->json});
  return {"explain", "Name the cause of an incident, and say what to look at next", std::move(options),
          [given] { return run_explain(*given); }};
}

}  // namespace corescope
