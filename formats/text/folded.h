#pragma once

#include <optional>
#include <string>

#include "formats/model/flame_tree.h"

namespace corescope {

/// Lines of "comm;root;...;leaf NUMBER", with "_[k]" after kernel frames. A ";" in a name becomes ":".
std::string folded_text(const FlameTree& tree, uint64_t FlameValue::* number = &FlameValue::samples);

struct FoldedLine {
  std::string_view stack;
  uint64_t count = 0;
  bool was_rounded = false;
};

/// Both take a line with no space around it.
std::optional<FoldedLine> parse_folded_line(std::string_view line);
bool is_folded_comment(std::string_view line);

}  // namespace corescope
