#include "answers/words/shell_wording.h"
#include "cli/command.h"

int main(int argc, char** argv) {
  return corescope::run_in_shell(
      [&] { return corescope::run_command_line(corescope::all_commands(), argc, argv); });
}
