#include "analysis/sources/symbolize.h"

#include <nlohmann/json.hpp>

#include "analysis/import/import.h"
#include "analysis/sources/opening.h"
#include "cli/command.h"
#include "cli/option_values.h"
#include "cli/output/results.h"
#include "formats/text/console.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

struct SymbolizeArguments {
  OptionText path, symfs, server;
  bool json = false;
};

int run_symbolize(const SymbolizeArguments& arguments) {
  const std::string symfs = arguments.symfs.value_or("");
  if (arguments.server && arguments.server->find("://") == std::string::npos) {
    throw UsageError("--debuginfod cannot be '{}'; give an address that starts with http:// or https://",
                     *arguments.server);
  }
  check_import_options({.symfs = symfs});
  const Recording recording = open_recording({arguments.path.value_or("")}, {}, print_note);
  const SymbolizeResult result =
      symbolize(Inquiry(recording, print_note), symfs, arguments.server.value_or(""),
                [&](size_t done) { show_progress("symbolizing", done, recording.segments().size()); });
  if (arguments.json) {
    write_result(json_text({{"frames", result.frames},
                            {"with_lines", result.with_lines},
                            {"newly_named", result.newly_named},
                            {"files_without_lines", result.files_without_lines}}));
    return 0;
  }
  std::string text = fmt::format("{} of {} in programs and libraries have lines, and {} gained a name\n",
                                 format_count(result.with_lines), counted(result.frames, "frame"),
                                 format_count(result.newly_named));
  if (!result.files_without_lines.empty())
    text += "No debug information for these builds; install it, or give --symfs or --debuginfod:\n";
  for (const std::string& path : result.files_without_lines) text += "  " + printable(path) + "\n";
  write_result(text);
  return 0;
}

}  // namespace

Command symbolize_command() {
  const auto given = std::make_shared<SymbolizeArguments>();
  return {
      "symbolize",
      "Add files, lines and inlined frames, beside the segments",
      {{"REC", "", "A recording's folder, or one segment", &given->path, true},
       {"--symfs", "DIR", "A folder with the host's programs or debug files at their paths", &given->symfs},
       {"--debuginfod", "URL", "Ask this server for what is not found here", &given->server},
       {"--json", "", "Print JSON", &given->json}},
      [given] { return run_symbolize(*given); }};
}

}  // namespace corescope
