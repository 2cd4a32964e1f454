#pragma once

#include "analysis/reading/inquiry.h"
#include "analysis/sources/opening.h"
#include "answers/selection/selection.h"
#include "tests/support/scratch.h"
#include "tests/support/staged_recording.h"

namespace corescope {

/// Staged segments in a folder, opened.
class OpenedRecording {
 public:
  explicit OpenedRecording(const std::vector<StagedSegment>& segments = {staged_incident()})
      : recording(open_recording({written(segments)}, {}, warn())) {}

  Inquiry inquiry() const { return Inquiry(recording, warn()); }

  Query query(const SelectionText& text = {}) const {
    return resolve_selection(text, recording, {absl::UTCTimeZone(), true});
  }

  Scratch folder;
  mutable std::string warnings;
  Recording recording;

 private:
  NoteSink warn() const {
    return [this](const Note& note) { warnings += shell_wording().of(note) + "\n"; };
  }
  const std::string& written(const std::vector<StagedSegment>& segments) const {
    for (const StagedSegment& segment : segments) segment.write_into(folder.path());
    return folder.path();
  }
};

}  // namespace corescope
