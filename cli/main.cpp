#include "cli/command.h"
#include "formats/text/console.h"

int main(int argc, char** argv) {
  return corescope::run_reporting_errors(
      [&] { return corescope::run_command_line(corescope::all_commands(), argc, argv); });
}
