#pragma once

#include "formats/text/folded.h"

namespace corescope {

/// A line of "comm;root;...;leaf SAMPLES" for each stack.
inline std::string folded_text(const FlameTree& tree) {
  std::string text;
  for (uint32_t node = 1; node < tree.nodes.size(); ++node) {
    if (tree.nodes[node].self.samples == 0) continue;
    for (const uint32_t frame : tree.path_to(node))
      text += folded_label(tree.name_of(frame)) + (frame == node ? " " : ";");
    text += std::to_string(tree.nodes[node].self.samples) + "\n";
  }
  return text;
}

}  // namespace corescope
