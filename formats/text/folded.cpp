#include "formats/text/folded.h"

#include <fmt/core.h>

#include <algorithm>

namespace corescope {

std::string folded_text(const FlameTree& tree, uint64_t FlameValue::* number) {
  std::string text;
  std::string line;
  std::vector<size_t> length_at_depth{0};
  for (size_t position = 1; position < tree.nodes.size(); ++position) {
    const FlameNode& node = tree.nodes[position];
    const FlameName& name = tree.name_of(position);
    length_at_depth.resize(node.depth);
    line.resize(length_at_depth.back());
    if (node.depth > 1) line += ';';
    std::ranges::replace_copy(name.text, std::back_inserter(line), ';', ':');
    if (name.role == FrameRole::kernel) line += "_[k]";
    length_at_depth.push_back(line.size());
    if (node.self.samples != 0) text += fmt::format("{} {}\n", line, node.self.*number);
  }
  return text;
}

}  // namespace corescope
