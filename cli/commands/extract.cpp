#include "analysis/export/export.h"
#include "cli/command.h"
#include "cli/option_values.h"
#include "cli/selection_options.h"

namespace corescope {
namespace {

struct ExtractArguments : RecordingArguments {
  OptionText output;
};

int run_extract(ExtractArguments arguments) {
  // Idle ticks cost little, and without them the extract could not tell idle from lost.
  if (arguments.selection.kind.empty()) arguments.selection.kind = {"busy", "idle"};
  const WalkedEvents events = arguments.selection.event.empty() ? WalkedEvents::all : WalkedEvents::selected;
  arguments.selection.takes_all_events = events == WalkedEvents::all;
  const OpenSelection selection(arguments);
  selection.write_output(arguments.output.value_or(""), /*is_binary=*/true, 0600,
                         [&](OutputFile& out, const WalkProgress& progress) {
                           return extract_segment(selection.recording, selection.query, events, out,
                                                  progress);
                         });
  return 0;
}

}  // namespace

Command extract_command() {
  const auto given = std::make_shared<ExtractArguments>();
  std::vector<Option> options = given->options();
  options.insert(options.begin() + 1, {"-o,--output", "FILE", "Write to this file, or - for standard output",
                                       &given->output, true});
  return {"extract", "Cut a selection, with its names, into one small file that opens anywhere",
          std::move(options), [given] { return run_extract(*given); }};
}

}  // namespace corescope
