#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace corescope {

/// One flag or positional argument. The parser, the help, the manual page and the completion all come from
/// these.
struct Option {
  std::string names;  ///< "-o,--output", or "REC" for a positional argument.
  std::string value;  ///< What the help calls its value; empty for a switch.
  std::string help;
  /// A list takes one value each time that its flag is given, or all remaining positional arguments.
  std::variant<bool*, std::optional<std::string>*, std::vector<std::string>*> target;
  bool required = false;
  std::string group = "Options";
  /// The value of a flag that no number follows. If empty, it needs a value.
  std::string implied;

  bool is_positional() const { return !names.starts_with('-'); }
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<Option> options;
  /// Returns the exit status. It owns what the options point to.
  std::function<int()> run;
};

std::vector<Command> all_commands();

Command record_command();
Command view_command();
Command info_command();
Command flame_command();
Command heatmap_command();
Command stat_command();
Command spikes_command();
Command explain_command();
Command waits_command();
Command replay_command();
Command diff_command();
Command mark_command();
Command runqueue_command();
Command import_command();
Command export_command();
Command extract_command();
Command report_command();
Command note_command();
Command symbolize_command();
Command hosts_command();
Command ship_command();
Command schema_command();
Command expire_command();
Command top_command();
Command mcp_command();
Command doctor_command();

/// Parses the arguments and runs the command that they name. Returns the exit status.
int run_command_line(std::span<const Command> commands, int argc, char** argv);

}  // namespace corescope
