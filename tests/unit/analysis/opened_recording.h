#pragma once

#include "analysis/query/selection.h"
#include "tests/support/scratch.h"
#include "tests/support/staged_recording.h"

namespace corescope {

/// Staged segments in a folder, opened.
class OpenedRecording {
 public:
  explicit OpenedRecording(const std::vector<StagedSegment>& segments = {staged_incident()})
      : recording(written(segments), [this](const std::string& warning) { warnings += warning + "\n"; }) {}

  Query query(const SelectionText& text = {}) const {
    return resolve_selection(text, recording, {absl::UTCTimeZone(), true});
  }

  Scratch folder;
  std::string warnings;
  Recording recording;

 private:
  const std::string& written(const std::vector<StagedSegment>& segments) const {
    for (const StagedSegment& segment : segments) segment.write_into(folder.path());
    return folder.path();
  }
};

}  // namespace corescope
