#pragma once

#include <memory>

#include "analysis/export/export.h"
#include "analysis/query/selection.h"
#include "analysis/views/caveats.h"
#include "cli/command.h"

namespace corescope {

/// REC and SELECTION, as every command that reads a recording takes them.
struct RecordingArguments {
  std::optional<std::string> path;
  SelectionText selection;

  std::vector<Option> path_and_zone_options();
  std::vector<Option> options();
  /// With progress on the terminal.
  ImportOptions import_options() const;
};

/// "web-3, CPU 39, 2026-12-25 14:03:07.000 to 14:03:08.000 CET", with any other restriction.
std::string selection_title(const Recording& recording, const Query& query, const TimeStyle& style);

struct OpenSelection {
  explicit OpenSelection(const RecordingArguments& arguments);

  std::string title() const { return selection_title(recording, query, style); }
  /// Throws if the recording has none, and so no such view.
  void need_times(std::string_view view) const;
  void need_samples() const;
  Caveats caveats() const { return caveats_in(recording, query); }
  void warn_of_caveats() const;
  /// Has `write`, which returns the number of samples, fill a file that is no part of the recording.
  void write_output(const std::string& path, bool is_binary, mode_t mode,
                    const std::function<uint64_t(OutputFile&, const WalkProgress&)>& write) const;

  Recording recording;
  TimeStyle style;
  Query query;
};

}  // namespace corescope
