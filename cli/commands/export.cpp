#include "analysis/export/export.h"

#include "cli/command.h"
#include "cli/option_values.h"
#include "cli/selection_options.h"
#include "formats/text/console.h"

namespace corescope {
namespace {

struct ExportArguments : RecordingArguments {
  OptionText format, output;
  bool idle = false;
};

struct ExportFormat {
  std::string_view name;
  ExporterMaker maker;
  bool needs_times = false;
  bool is_binary = false;
};

constexpr std::array<ExportFormat, 6> kExportFormats = {{{"pprof", pprof_exporter, false, true},
                                                         {"speedscope", speedscope_exporter},
                                                         {"perfetto", trace_exporter, true},
                                                         {"perf-script", perf_script_exporter, true},
                                                         {"csv", csv_exporter},
                                                         {"jsonl", json_lines_exporter}}};

int run_export(const ExportArguments& arguments) {
  std::vector<std::string_view> names(kExportFormats.size());
  std::ranges::transform(kExportFormats, names.begin(), &ExportFormat::name);
  const ExportFormat& format = *std::ranges::find(
      kExportFormats, choice_option("--format", arguments.format, names).value_or(""), &ExportFormat::name);
  OpenSelection selection(arguments);
  if (format.needs_times) selection.need_times(fmt::format("{} export", format.name));
  if (arguments.idle) selection.query.kinds |= only(SampleKind::idle);
  selection.write_output(arguments.output.value_or(""), format.is_binary, 0666,
                         [&](OutputFile& out, const WalkProgress& progress) {
                           return export_samples(selection.recording, selection.query, selection.title(),
                                                 format.maker, out, progress);
                         });
  return 0;
}

}  // namespace

Command export_command() {
  const auto given = std::make_shared<ExportArguments>();
  std::vector<Option> options = given->options();
  options.insert(
      options.begin() + 1,
      {{"--format", "pprof|speedscope|perfetto|perf-script|csv|jsonl",
        "FlameScope reads perf-script; csv and jsonl have a row for each sample", &given->format, true},
       {"-o,--output", "FILE", "Write to this file, or - for standard output", &given->output, true},
       {"--idle", "", "Include idle stacks", &given->idle}});
  return {"export", "Write a selection for another tool", std::move(options),
          [given] { return run_export(*given); }};
}

}  // namespace corescope
