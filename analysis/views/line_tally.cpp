#include "analysis/views/line_tally.h"

#include "analysis/recording/labels.h"
#include "formats/model/languages.h"
#include "formats/text/printable.h"

namespace corescope {
namespace {

bool is_of_language(const Dictionary& dictionary, const Function& function) {
  return language_of(dictionary.module_of(function).kind) != nullptr;
}

NodeId node_with_own_line(const Dictionary& dictionary, NodeId leaf, bool has_languages) {
  for (NodeId node = leaf; has_languages && !is_root(node); node = dictionary.parent[index_of(node)]) {
    if (is_of_language(dictionary, dictionary.function_at(node))) return node;
  }
  return leaf;
}

}  // namespace

void LineTally::add(const Dictionary& dictionary, std::span<const StackTally> tallies) {
  if (dictionary.lines.empty()) return;
  const bool has_languages = std::ranges::any_of(
      dictionary.modules, [](const Module& module) { return language_of(module.kind) != nullptr; });
  struct Sum {
    FlameValue value;
    const StackTally* last = nullptr;  ///< A recursion has one line many times in a stack.
  };
  absl::flat_hash_map<std::tuple<FunctionId, uint32_t, uint32_t>, Sum> sums;
  const auto count = [&](NodeId node, const StackTally& tally) {
    SourceLine place = dictionary.lines[index_of(dictionary.frame[index_of(node)])];
    // A frame of JavaScript has no running line, so its function's first line gets all.
    if (const Function& function = dictionary.function_at(node);
        counted_ == CountedLines::with_calls && place.line == 0 && is_of_language(dictionary, function))
      place.line = static_cast<uint32_t>(function.start);
    if (place.file == 0 || (place.line == 0 && has_languages)) return;
    Sum& sum = sums[{dictionary.function_id_at(node), place.file, place.line}];
    if (std::exchange(sum.last, &tally) != &tally) sum.value += tally.value;
  };
  for (const StackTally& tally : tallies) {
    NodeId node =
        index_of(tally.stack) < dictionary.leaf.size() ? dictionary.leaf[index_of(tally.stack)] : NodeId{};
    if (counted_ == CountedLines::own && !is_root(node))
      count(node_with_own_line(dictionary, node, has_languages), tally);
    for (; counted_ == CountedLines::with_calls && !is_root(node); node = dictionary.parent[index_of(node)])
      count(node, tally);
  }
  for (const auto& [key, sum] : sums) {
    const auto [id, file, line] = key;
    const Function& function = dictionary.functions[index_of(id)];
    values_[{function_label(dictionary, function).text, printable(dictionary.source_files[file]), line,
             is_of_language(dictionary, function) ? static_cast<uint32_t>(function.start) : 0}] += sum.value;
  }
}

std::vector<LineShare> LineTally::lines() const {
  std::vector<LineShare> lines;
  lines.reserve(values_.size());
  for (const auto& [key, value] : values_)
    lines.push_back({std::get<0>(key), std::get<1>(key), std::get<2>(key), value, std::get<3>(key)});
  std::ranges::stable_sort(lines, std::greater(), [](const LineShare& line) { return line.value.weight; });
  return lines;
}

}  // namespace corescope
