#include "formats/model/source_lines.h"

#include <absl/container/flat_hash_map.h>

#include <utility>

namespace corescope {
namespace {

/// Puts the frames of `inlined[frame]`, from the first to one past the last, below each node of that frame.
void insert_inlined_nodes(Dictionary& dictionary, const std::vector<std::pair<size_t, size_t>>& inlined) {
  const std::vector<NodeId> parents = std::exchange(dictionary.parent, std::vector<NodeId>(kRootNodes));
  const std::vector<FrameId> frames = std::exchange(dictionary.frame, std::vector<FrameId>(kRootNodes));
  std::vector<NodeId> innermost(parents.size());
  for (size_t node = 0; node < parents.size(); ++node) {
    innermost[node] = node < kRootNodes ? id_at<NodeId>(node) : innermost[index_of(parents[node])];
    if (node < kRootNodes) continue;
    const auto descend = [&](FrameId frame) {
      dictionary.parent.push_back(std::exchange(innermost[node], id_at<NodeId>(dictionary.frame.size())));
      dictionary.frame.push_back(frame);
    };
    descend(frames[node]);
    for (auto [next, end] = inlined[index_of(frames[node])]; next < end; ++next)
      descend(id_at<FrameId>(next));
  }
  for (NodeId& leaf : dictionary.leaf) leaf = innermost[index_of(leaf)];
}

}  // namespace

Dictionary with_source_lines(Dictionary dictionary, const SourceLines& lines) {
  if (lines.frames.empty()) return dictionary;
  std::vector<std::pair<size_t, size_t>> inlined(dictionary.frames.size());
  dictionary.source_files = lines.files;
  dictionary.lines.resize(dictionary.frames.size());
  absl::flat_hash_map<std::tuple<ModuleId, std::string_view, bool>, FunctionId> functions;
  for (const auto& [id, steps] : lines.frames) {
    if (index_of(id) >= inlined.size()) break;
    const Frame frame = dictionary.frames[index_of(id)];
    const auto function_of = [&](const InlineStep& step, bool is_inlined) {
      const ModuleId module = dictionary.functions[index_of(frame.function)].module;
      const auto [entry, added] = functions.try_emplace({module, step.function, is_inlined},
                                                        id_at<FunctionId>(dictionary.functions.size()));
      if (added) dictionary.functions.push_back({module, 0, step.function, is_inlined});
      return entry->second;
    };
    dictionary.lines[index_of(id)] = steps.front().place;
    if (!steps.front().function.empty())
      dictionary.frames[index_of(id)].function = function_of(steps.front(), false);
    inlined[index_of(id)] = {dictionary.frames.size(), dictionary.frames.size() + steps.size() - 1};
    for (size_t depth = 1; depth < steps.size(); ++depth) {
      dictionary.frames.push_back({function_of(steps[depth], true), frame.address});
      dictionary.lines.push_back(steps[depth].place);
    }
  }
  insert_inlined_nodes(dictionary, inlined);
  return dictionary;
}

}  // namespace corescope
