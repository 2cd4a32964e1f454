#pragma once

#include <map>

#include "formats/model/dictionary.h"

namespace corescope {

inline constexpr size_t kMaxInlineSteps = 256;

struct InlineStep {
  /// Mangled. In a frame's first step it names a function that had no name, and is otherwise empty.
  std::string function;
  SourceLine place;

  bool operator==(const InlineStep&) const = default;
};

/// What debug information says about the frames of one segment.
struct SourceLines {
  std::vector<std::string> files = std::vector<std::string>(1);
  /// The place in the frame's own function, and then in each function that is inlined there, outermost first.
  std::map<FrameId, std::vector<InlineStep>> frames;

  bool operator==(const SourceLines&) const = default;
};

/// Makes each inlined call a frame of its own, and gives frames their lines. Stacks keep their ids.
Dictionary with_source_lines(Dictionary dictionary, const SourceLines& lines);

}  // namespace corescope
