#pragma once

#include <optional>
#include <string>

#include "formats/model/stack_tree.h"

namespace corescope {

/// A frame in folded stacks: "_[k]" follows a kernel frame and "_[i]" an inlined one, and a ";" becomes ":".
std::string folded_label(const FlameName& name);

/// Hands over lines of "comm;root;...;leaf NUMBER", one at a time.
void write_folded(const StackTree& stacks, uint64_t FlameValue::* number,
                  const std::function<void(std::string_view)>& write);

struct FoldedLine {
  std::string_view stack;
  uint64_t count = 0;
  bool was_rounded = false;
};

/// Both take a line with no space around it.
std::optional<FoldedLine> parse_folded_line(std::string_view line);
bool is_folded_comment(std::string_view line);

}  // namespace corescope
