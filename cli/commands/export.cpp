#include "answers/export_answer.h"
#include "cli/command.h"
#include "cli/option_values.h"
#include "cli/output/results.h"
#include "cli/selection_options.h"

namespace corescope {
namespace {

struct ExportArguments : RecordingArguments {
  OptionText format, output;
  bool idle = false;
};

int run_export(const ExportArguments& arguments) {
  std::vector<std::string_view> names(kExportFormats.size());
  std::ranges::transform(kExportFormats, names.begin(), &ExportFormat::name);
  const ExportFormat& format = *std::ranges::find(
      kExportFormats, choice_option("--format", arguments.format, names).value_or(""), &ExportFormat::name);
  const OpenSelection opened(arguments, arguments.output);
  write_with_progress(arguments.output.value_or(""), format.is_binary, 0666,
                      [&](OutputFile& out, const WalkProgress& progress) {
                        return answer_export(opened.scope, {format, arguments.idle}, out, progress);
                      });
  return 0;
}

}  // namespace

Command export_command() {
  const auto given = std::make_shared<ExportArguments>();
  std::vector<Option> options = given->options_with_state();
  options.insert(
      options.begin() + 1,
      {{"--format", "pprof|speedscope|perfetto|perf-script|csv|jsonl",
        "FlameScope reads perf-script; csv and jsonl have a row for each sample", &given->format, true},
       {"-o,--output", "FILE", "Write to this file, or - for standard output", &given->output, true},
       {"--idle", "", "Include idle stacks and idle waits", &given->idle}});
  return {"export", "Write a selection for another tool", std::move(options),
          [given] { return run_export(*given); }};
}

}  // namespace corescope
