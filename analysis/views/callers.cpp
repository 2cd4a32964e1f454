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

FlameTree with_heaviest_first(const FlameTree& tree) {
  FlameTree sorted = tree;
  // The old and the new place of each node whose children are still to be placed.
  std::vector<std::pair<uint32_t, uint32_t>> parents{{0, 0}};
  while (!parents.empty()) {
    const auto [source, parent] = parents.back();
    parents.pop_back();
    uint32_t place = parent + 1;
    uint64_t left = sorted.nodes[parent].left;
    for (const uint32_t child : tree.children_of(source)) {
      FlameNode& node = sorted.nodes[place] = tree.nodes[child];
      node.parent = parent;
      node.subtree_end = place + (node.subtree_end - child);
      node.left = std::exchange(left, left + node.total.weight);
      parents.emplace_back(child, std::exchange(place, node.subtree_end));
    }
  }
  return sorted;
}

/// Merges pieces of one tree's stacks into another tree.
class Regrowth {
 public:
  explicit Regrowth(const FlameTree& source) : source_(source), names_(source.names.size()) {}

  uint32_t child(uint32_t parent, uint32_t source_node) {
    uint32_t& name = names_[source_.nodes[source_node].name];
    if (name == 0) name = merger_.name_id(source_.name_of(source_node));
    return merger_.child(parent, name);
  }

  void add_self(uint32_t node, FlameValue value) {
    if (value.samples != 0) merger_.add_self(node, value);
  }

  /// The way from `source_node` to the root.
  void add_outwards(uint32_t source_node, FlameValue value) {
    uint32_t made = 0;
    for (uint32_t frames = 0; source_node != 0 && frames < kMostCallers;
         source_node = source_.nodes[source_node].parent, ++frames)
      made = child(made, source_node);
    if (source_node != 0)
      made = merger_.child(made, merger_.name_id({"[more callers]", "", FrameRole::note}));
    add_self(made, value);
  }

  FlameTree tree() const {
    FlameTree grown = with_heaviest_first(flame_tree_of(merger_.tree()));
    grown.shortened = std::max(grown.shortened, source_.shortened);
    grown.weight_is_time = source_.weight_is_time;
    grown.counted_noun = source_.counted_noun;
    return grown;
  }

 private:
  const FlameTree& source_;
  std::vector<uint32_t> names_;
  StackMerger merger_;
};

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
  Regrowth inverted(tree);
  for (uint32_t leaf = 1; leaf < tree.nodes.size() && !stop.stop_requested(); ++leaf) {
    if (tree.nodes[leaf].self.samples != 0) inverted.add_outwards(leaf, tree.nodes[leaf].self);
  }
  return inverted.tree();
}

Sandwich sandwich_of(const FlameTree& tree, uint32_t name, const std::stop_token& stop) {
  Regrowth callers(tree);
  Regrowth callees(tree);
  std::vector<uint32_t> made;  // For each depth from the call to the current node.
  for (uint32_t call = 1; call < tree.nodes.size() && !stop.stop_requested();) {
    const FlameNode& node = tree.nodes[call];
    if (node.name != name) {
      ++call;
      continue;
    }
    callers.add_outwards(node.parent, node.total);
    callees.add_self(0, node.self);
    for (made = {0}; ++call < node.subtree_end;) {
      made.resize(tree.nodes[call].depth - node.depth);
      made.push_back(callees.child(made.back(), call));
      callees.add_self(made.back(), tree.nodes[call].self);
    }
  }
  Sandwich sandwich{callers.tree(), callees.tree()};
  sandwich.callers.names.front() = sandwich.callees.names.front() = tree.names[name];
  return sandwich;
}

}  // namespace corescope
