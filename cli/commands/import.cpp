#include "analysis/import/store.h"
#include "analysis/views/overview.h"
#include "cli/command.h"
#include "cli/option_values.h"
#include "cli/selection_options.h"
#include "formats/text/console.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

struct ImportArguments : RecordingArguments {
  std::vector<std::string> files;
  OptionText folder;
};

int run_import(const ImportArguments& arguments) {
  if (arguments.files.empty()) throw UsageError("there is no FILE to import; see `corescope import --help`");
  const std::string folder = folder_option("-o", arguments.folder);
  const Overview added =
      import_into_folder(arguments.files, folder, arguments.import_options(), print_warning);
  print_notice(fmt::format("imported {}: {} in {}", counted(added.samples, "sample"),
                           format_size(added.bytes), folder));
  return 0;
}

}  // namespace

Command import_command() {
  const auto given = std::make_shared<ImportArguments>();
  std::vector<Option> options = given->path_and_zone_options();
  options.front() = {"-o,--output", "DIR", "The recording's folder; an existing recording is added to",
                     &given->folder, true};
  options.push_back(
      {"FILE", "",
       "perf.data, `perf script` text or folded stacks, also in gzip or zstd; a folder of them; or -",
       &given->files});
  return {"import", "Merge perf's files into one recording", std::move(options),
          [given] { return run_import(*given); }};
}

}  // namespace corescope
