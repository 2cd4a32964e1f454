#include "formats/text/folded.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "formats/text/scanning.h"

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
    if (name.role == FrameRole::inlined) label += "_[i]";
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

std::optional<FoldedLine> parse_folded_line(std::string_view line) {
  const size_t space = line.find_last_of(" \t");
  if (space == std::string_view::npos) return std::nullopt;
  const std::string_view stack = trimmed(line.substr(0, space));
  // A shell's prompt, with a command that happens to end in a number.
  static const RE2 prompt(R"(^(?:|\S*[@~:]\S*|\[.*\]|\S+-[\d.]+)[$#%] )");
  if (stack.find(';') == std::string_view::npos && RE2::PartialMatch(stack, prompt)) return std::nullopt;
  if (const auto count = parse_number<uint64_t>(line.substr(space + 1))) return FoldedLine{stack, *count};
  const auto number = parse_number<double>(line.substr(space + 1), std::chars_format::fixed);
  if (!number || !(*number >= 0)) return std::nullopt;
  return FoldedLine{stack, static_cast<uint64_t>(std::round(std::min(*number, 0x1p63))),
                    std::round(*number) != *number};
}

bool is_folded_comment(std::string_view line) {
  return line.empty() || line == "#" || line.starts_with("# ") || line.starts_with("// ");
}

}  // namespace corescope
