#include "analysis/sources/output_guard.h"
#include "answers/export_answer.h"
#include "cli/command.h"
#include "cli/option_values.h"
#include "cli/output/results.h"
#include "cli/selection_options.h"

namespace corescope {
namespace {

struct ExtractArguments : RecordingArguments {
  OptionText output;
  bool context = false;
};

int run_extract(const ExtractArguments& arguments) {
  // With no `OpenSelection`, which would warn that it shows only the first event.
  const Recording recording = arguments.open();
  const Inquiry inquiry(recording, print_note);
  const AnswerScope scope(inquiry, arguments.selection, shell_wording());
  check_output(recording, arguments.output.value_or(""));
  write_with_progress(arguments.output.value_or(""), /*is_binary=*/true, 0600,
                      [&](OutputFile& out, const WalkProgress& progress) {
                        return answer_extract(
                            scope, out, progress,
                            arguments.context ? ExtractReach::with_context : ExtractReach::selection);
                      });
  return 0;
}

}  // namespace

Command extract_command() {
  const auto given = std::make_shared<ExtractArguments>();
  std::vector<Option> options = given->options();
  options.insert(
      options.begin() + 1,
      {{"-o,--output", "FILE", "Write to this file, or - for standard output", &given->output, true},
       {"--context", "",
        "Keep all CPUs and threads, the minutes around and the notes, and open on the selection",
        &given->context}});
  return {"extract", "Cut a selection, with its names, into one small file that opens anywhere",
          std::move(options), [given] { return run_extract(*given); }};
}

}  // namespace corescope
