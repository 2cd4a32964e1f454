#include "analysis/sources/store.h"
#include "analysis/views/overview.h"
#include "cli/command.h"
#include "cli/option_values.h"
#include "cli/selection_options.h"
#include "formats/text/console.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

struct ImportArguments : RecordingArguments {
  std::vector<std::string> files, series;
  OptionText folder, decimal;
};

int run_import(const ImportArguments& arguments) {
  std::vector<std::string> files = arguments.files;
  files.insert(files.end(), arguments.series.begin(), arguments.series.end());
  if (files.empty()) throw UsageError("there is no FILE to import; see `corescope import --help`");
  const std::string folder = folder_option("-o", arguments.folder);
  ImportOptions options = arguments.import_options();
  options.series = arguments.series;
  if (const auto mark = choice_option("--decimal", arguments.decimal, {"point", "comma"}))
    options.decimal_mark = mark == "point" ? '.' : ',';
  const Recording recording = import_into_folder(files, folder, options, print_note);
  const Overview added = build_overview(Inquiry(recording, print_note));
  print_notice(fmt::format("imported {}: {} in {}",
                           added.samples == 0 ? "counters" : counted(added.samples, "sample"),
                           format_size(added.bytes), folder));
  return 0;
}

}  // namespace

Command import_command() {
  const auto given = std::make_shared<ImportArguments>();
  std::vector<Option> options = given->path_and_zone_options();
  std::erase_if(options, [](const Option& option) { return option.group == kFleetGroup; });
  options.front() = {"-o,--output", "DIR", "The recording's folder; an existing recording is added to",
                     &given->folder, true};
  options.push_back({"--series", "FILE.csv", "Your own measurements: a column of times and columns of values",
                     &given->series});
  options.push_back({"--decimal", "point|comma",
                     "The decimal mark of a series, where its numbers leave that open", &given->decimal});
  options.push_back({"FILE", "",
                     "perf.data, `perf script` text, folded stacks, pprof, .cpuprofile, or a log of mpstat "
                     "or sar; a folder of them; or -",
                     &given->files});
  return {"import", "Merge the files of perf, mpstat and sar, and your own series, into one recording",
          std::move(options), [given] { return run_import(*given); }};
}

}  // namespace corescope
