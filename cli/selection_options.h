#pragma once

#include "answers/fleet/fleet_scope.h"
#include "answers/selection/opening.h"
#include "cli/command.h"

namespace corescope {

inline constexpr const char* kFleetGroup = "Fleets";

/// REC and SELECTION, as every command that reads a recording takes them.
struct RecordingArguments {
  std::optional<std::string> path;
  SelectionText selection;

  std::vector<Option> path_and_zone_options();
  std::vector<Option> options();
  /// With --state and the flags that go with it.
  std::vector<Option> options_with_state();
  Option wakers_option();
  /// `options`, with the flags of a command that answers for many hosts.
  std::vector<Option> fleet_options(std::vector<Option> options, bool takes_stack = false);
  std::vector<Option> database_options();
  /// With progress on the terminal.
  ImportOptions import_options() const;
  /// Its warnings are printed.
  Recording open(Reach reach = widest_reach) const;

  bool is_about_many_hosts() const { return corescope::is_about_many_hosts(path.value_or(""), selection); }
  /// With progress on the terminal. Throws if writing to `output` would destroy a segment.
  FleetScope open_fleet(const std::optional<std::string>& output = {}) const;
};

/// The recording and the selection of a command. Its warnings are printed.
struct OpenSelection {
  /// Throws if writing to `output` would destroy the recording.
  explicit OpenSelection(const RecordingArguments& arguments, const std::optional<std::string>& output = {},
                         Reach reach = widest_reach);

  Recording recording;
  Inquiry inquiry;
  AnswerScope scope;
};

}  // namespace corescope
