#include "formats/text/folded.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace corescope {

namespace {

/// A little more than is needed. Growing to megabytes by doubling takes longer than writing them.
size_t folded_size(const FlameTree& tree, const std::vector<std::string>& labels) {
  constexpr size_t kLongestNumber = 21;
  std::vector<size_t> length_at_depth{0};
  size_t size = 0;
  for (const FlameNode& node : std::span(tree.nodes).subspan(1)) {
    length_at_depth.resize(node.depth);
    length_at_depth.push_back(length_at_depth.back() + labels[node.name].size() + 1);
    if (node.self.samples != 0) size += length_at_depth.back() + kLongestNumber;
  }
  return size;
}

}  // namespace

std::string folded_text(const FlameTree& tree, uint64_t FlameValue::* number) {
  std::vector<std::string> labels;
  labels.reserve(tree.names.size());
  for (const FlameName& name : tree.names) {
    std::string& label = labels.emplace_back(name.text);
    std::ranges::replace(label, ';', ':');
    if (name.role == FrameRole::kernel) label += "_[k]";
  }
  std::string text;
  text.reserve(folded_size(tree, labels));
  std::string line;
  std::vector<size_t> length_at_depth{0};
  for (size_t position = 1; position < tree.nodes.size(); ++position) {
    const FlameNode& node = tree.nodes[position];
    length_at_depth.resize(node.depth);
    line.resize(length_at_depth.back());
    if (node.depth > 1) line += ';';
    line += labels[node.name];
    length_at_depth.push_back(line.size());
    if (node.self.samples != 0)
      text.append(line).append(" ").append(fmt::format_int(node.self.*number).c_str()).append("\n");
  }
  return text;
}

}  // namespace corescope
