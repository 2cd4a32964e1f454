#pragma once

#include <memory>

#include "analysis/query/selection.h"
#include "cli/command.h"

namespace corescope {

/// REC and SELECTION, as every command that reads a recording takes them.
struct RecordingArguments {
  std::optional<std::string> path;
  SelectionText selection;

  std::vector<Option> path_and_zone_options();
  std::vector<Option> options();
};

struct OpenSelection {
  explicit OpenSelection(const RecordingArguments& arguments);

  /// "web-3, CPU 39, 2026-12-25 14:03:07.000 to 14:03:08.000 CET", with any other restriction.
  std::string title() const;

  Recording recording;
  TimeStyle style;
  Query query;
};

}  // namespace corescope
