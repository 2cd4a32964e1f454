#pragma once

#include "analysis/sources/opening.h"
#include "analysis/views/overview.h"
#include "analysis/views/profile.h"
#include "answers/selection/selection.h"
#include "tests/support/folded_text.h"
#include "tests/support/scratch.h"

namespace corescope {

/// Some bytes, opened as a recording.
class ImportedFile {
 public:
  explicit ImportedFile(std::string_view bytes, const ImportOptions& options = {})
      : recording(open_recording({folder_.write("input", bytes)}, options, warn())) {}

  Inquiry inquiry() const { return Inquiry(recording, warn()); }
  Profile profile(SelectionText text = {}) const {
    text.kind = {"busy", "idle"};
    return build_profile(inquiry(), resolve_selection(text, recording, {}));
  }
  std::string stacks(const SelectionText& text = {}) const { return folded_text(profile(text).tree); }

 private:
  NoteSink warn() const {
    return [this](const Note& note) { warnings += shell_wording().of(note) + "\n"; };
  }

  Scratch folder_;

 public:
  mutable std::string warnings;
  Recording recording;
};

}  // namespace corescope
