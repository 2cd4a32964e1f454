#pragma once

#include "answers/answer.h"
#include "cli/command.h"

namespace corescope {

/// REC and SELECTION, as every command that reads a recording takes them.
struct RecordingArguments {
  std::optional<std::string> path;
  SelectionText selection;

  std::vector<Option> path_and_zone_options();
  std::vector<Option> options();
  /// With --state and the flags that go with it.
  std::vector<Option> options_with_state();
  Option wakers_option();
  /// With progress on the terminal.
  ImportOptions import_options() const;
  /// Its warnings are printed.
  Recording open() const;
};

/// The recording and the selection of a command. Its warnings are printed.
struct OpenSelection {
  /// Throws if writing to `output` would destroy the recording.
  explicit OpenSelection(const RecordingArguments& arguments, const std::optional<std::string>& output = {});

  Recording recording;
  Inquiry inquiry;
  AnswerScope scope;
};

}  // namespace corescope
