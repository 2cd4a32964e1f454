#pragma once

#include "analysis/query/selection.h"
#include "analysis/views/overview.h"
#include "analysis/views/profile.h"
#include "formats/text/folded.h"
#include "tests/support/scratch.h"

namespace corescope {

/// Some bytes, opened as a recording.
class ImportedFile {
 public:
  explicit ImportedFile(std::string_view bytes, const ImportOptions& options = {})
      : recording(
            folder_.write("input", bytes), [this](const std::string& warning) { warnings += warning + "\n"; },
            options) {}

  Profile profile(SelectionText text = {}) const {
    text.kind = {"busy", "idle"};
    text.takes_all_events = true;
    return build_profile(recording, resolve_selection(text, recording, {}));
  }
  std::string stacks(const SelectionText& text = {}) const { return folded_text(profile(text).tree); }

 private:
  Scratch folder_;

 public:
  std::string warnings;
  Recording recording;
};

}  // namespace corescope
