#include "analysis/views/callers.h"

#include <algorithm>
#include <map>

#include "analysis/views/flame_frames.h"
#include "analysis/views/stack_merger.h"

namespace corescope {
namespace {

std::vector<CallShare> heaviest_first(const std::map<uint32_t, FlameValue>& values) {
  std::vector<CallShare> shares;
  shares.reserve(values.size());
  for (const auto& [name, value] : values) shares.push_back({name, value});
  std::ranges::stable_sort(shares, std::greater(), [](const CallShare& share) { return share.value.weight; });
  return shares;
}

}  // namespace

Neighbours neighbours_of(const FlameTree& tree, uint32_t name) {
  std::map<uint32_t, FlameValue> callers;
  std::map<uint32_t, FlameValue> callees;
  // For each depth on the way to the current node: what the function's innermost call so far called.
  constexpr uint32_t kNoCall = ~0U;
  std::vector<uint32_t> called{kNoCall};
  uint32_t outermost_end = 0;
  for (uint32_t position = 1; position < tree.nodes.size(); ++position) {
    const FlameNode& node = tree.nodes[position];
    const uint32_t caller = tree.nodes[node.parent].name;
    if (node.name == name && position >= outermost_end) {
      callers[caller] += node.total;
      outermost_end = node.subtree_end;
    }
    called.resize(node.depth);
    called.push_back(node.name == name ? kNoCall : (caller == name ? node.name : called.back()));
    if (called.back() != kNoCall && node.self.samples != 0) callees[called.back()] += node.self;
  }
  return {heaviest_first(callers), heaviest_first(callees)};
}

FlameTree bottom_up(const FlameTree& tree, const std::stop_token& stop) {
  StackMerger merger;
  std::vector<uint32_t> names;
  names.reserve(tree.names.size());
  for (const FlameName& name : tree.names) names.push_back(names.empty() ? 0 : merger.name_id(name));
  for (uint32_t leaf = 1; leaf < tree.nodes.size() && !stop.stop_requested(); ++leaf) {
    if (tree.nodes[leaf].self.samples == 0) continue;
    uint32_t made = 0;
    uint32_t source = leaf;
    for (uint32_t frames = 0; source != 0 && frames < kMostCallers;
         source = tree.nodes[source].parent, ++frames)
      made = merger.child(made, names[tree.nodes[source].name]);
    if (source != 0) made = merger.child(made, merger.name_id({"[more callers]", "", FrameRole::note}));
    merger.add_self(made, tree.nodes[leaf].self);
  }
  FlameTree result = flame_tree_of(merger.tree());
  result.shortened = std::max(result.shortened, tree.shortened);
  result.weight_is_time = tree.weight_is_time;
  return result;
}

}  // namespace corescope
