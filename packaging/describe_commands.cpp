// Writes the manual page and the bash completion from the table of commands, so that neither can go stale.

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "cli/command.h"
#include "formats/bytes/output_file.h"
#include "formats/error.h"
#include "formats/text/console.h"

namespace corescope {
namespace {

std::string roff_text(const std::string& text) {
  return "\\&" + absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}});
}

std::string manual_section(const Command& command) {
  std::string usage = "corescope " + command.name;
  std::string options;
  for (const Option& option : command.options) {
    if (option.is_positional()) usage += option.required ? " " + option.names : " [" + option.names + "]";
    options += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n",
                           roff_text(absl::StrReplaceAll(option.names, {{",", ", "}})),
                           roff_text(option.value), roff_text(option.help));
  }
  return fmt::format(".SS {}\n{}.\n{}", roff_text(usage), roff_text(command.summary), options);
}

std::string manual_page(const std::string& outline) {
  std::string sections;
  for (const Command& command : all_commands()) sections += manual_section(command);
  return absl::StrReplaceAll(outline, {{"@COMMANDS@\n", sections}, {"@VERSION@", CORESCOPE_VERSION}});
}

std::string completion(const std::string& outline) {
  std::vector<std::string> entries;
  for (const Command& command : all_commands()) {
    std::vector<std::string> flags;
    for (const Option& option : command.options) {
      if (option.is_positional()) continue;
      for (const std::string& name : std::vector<std::string>(absl::StrSplit(option.names, ','))) {
        flags.push_back(name + "=" + option.value);
      }
    }
    entries.push_back(fmt::format("[{}]='{}'", command.name, fmt::join(flags, " ")));
  }
  return absl::StrReplaceAll(outline,
                             {{"[command]='--flag=VALUE'", fmt::to_string(fmt::join(entries, "\n    "))}});
}

int describe_commands(const std::string& from, const std::string& to) {
  const auto outline = [&from](const std::string& name) {
    const auto text = read_file(from + name);
    if (!text) throw Error("cannot read {}{}; give the packaging folder", from, name);
    return *text;
  };
  write_file(to + "/corescope.1", manual_page(outline("/corescope.1.in")));
  write_file(to + "/corescope.bash", completion(outline("/completion.bash")));
  return 0;
}

}  // namespace
}  // namespace corescope

int main(int argc, char** argv) {
  return corescope::run_reporting_errors([&] {
    if (argc != 3) throw corescope::UsageError("usage: describe-commands FROM-FOLDER TO-FOLDER");
    return corescope::describe_commands(argv[1], argv[2]);
  });
}
