#include "answers/fleet/fleet_incident.h"
#include "cli/command.h"
#include "cli/option_values.h"
#include "cli/output/results.h"
#include "cli/selection_options.h"

namespace corescope {
namespace {

struct ReportArguments : RecordingArguments {
  OptionText output;
};

int run_report(const ReportArguments& arguments) {
  refuse_extensions(arguments.output, "svg|png|jpe?g|pdf|json", "FILE.html");
  if (arguments.is_about_many_hosts()) {
    const FleetScope fleet = arguments.open_fleet(arguments.output);
    write_with_progress(arguments.output.value_or(""), /*is_binary=*/false, 0666,
                        [&](OutputFile& out, const WalkProgress& progress) {
                          return answer_report(fleet, print_note, out, progress);
                        });
    return 0;
  }
  const OpenSelection opened(arguments, arguments.output);
  write_with_progress(arguments.output.value_or(""), /*is_binary=*/false, 0666,
                      [&](OutputFile& out, const WalkProgress& progress) {
                        return answer_report(opened.scope, {}, out, progress);
                      });
  return 0;
}

}  // namespace

Command report_command() {
  const auto given = std::make_shared<ReportArguments>();
  std::vector<Option> options = given->fleet_options(given->options_with_state(), /*takes_stack=*/true);
  options.insert(options.begin() + 1, {"-o,--output", "FILE.html",
                                       "Write to this file, or - for standard output", &given->output, true});
  return {"report", "Write one HTML page about an incident, for a ticket or a colleague", std::move(options),
          [given] { return run_report(*given); }};
}

}  // namespace corescope
