#include "analysis/views/flame_merger.h"

#include <numeric>

#include "analysis/recording/labels.h"

namespace corescope {

uint32_t FlameMerger::name_id(FlameName name) {
  const auto [entry, added] =
      name_ids_.try_emplace({name.text, name.role}, static_cast<uint32_t>(names_.size()));
  if (added) {
    names_.push_back(std::move(name));
  } else if (names_[entry->second].module != name.module) {
    names_[entry->second].module.clear();
  }
  return entry->second;
}

uint32_t FlameMerger::child(uint32_t parent, uint32_t name) {
  // Most nodes have one child, made right after them. Only the others need the map.
  const auto next = static_cast<uint32_t>(nodes_.size());
  if (parent + 1 != next) {
    if (nodes_[parent + 1].parent == parent && nodes_[parent + 1].name == name) return parent + 1;
    const auto [entry, added] = children_.try_emplace({parent, name}, next);
    if (!added) return entry->second;
  }
  nodes_.push_back({parent, name, {}});
  return next;
}

void FlameMerger::add(const Dictionary& dictionary, std::span<const StackTally> tallies) {
  const auto note = [this](const char* text) { return name_id({text, "", FrameRole::note}); };
  // Node 0 is the root and name 0 its name, so 0 means "not yet" in all three.
  std::vector<uint32_t> thread_nodes(dictionary.threads.size());
  std::vector<uint32_t> function_names(dictionary.functions.size());
  struct Placed {
    uint32_t under_thread = 0;
    uint32_t node = 0;
  };
  std::vector<Placed> placed(dictionary.parent.size());

  std::vector<std::pair<uint32_t, const StackTally*>> by_thread;
  by_thread.reserve(tallies.size());
  for (const StackTally& tally : tallies) {
    const size_t thread = index_of(tally.thread);
    if (thread < thread_nodes.size() && thread_nodes[thread] == 0) {
      thread_nodes[thread] =
          child(0, name_id({thread_label(dictionary.threads[thread]), "", FrameRole::thread}));
    }
    const uint32_t thread_node =
        thread < thread_nodes.size() ? thread_nodes[thread] : child(0, note("[damaged]"));
    if (const auto known = leaves_.find({thread_node, tally.fingerprint}); known != leaves_.end()) {
      nodes_[known->second].self += tally.value;
    } else {
      by_thread.emplace_back(thread_node, &tally);
    }
  }
  // With one thread name after the other, each walk can stop at the first node that an earlier one placed.
  std::ranges::sort(by_thread, {},
                    [](const auto& entry) { return std::pair(entry.first, entry.second->stack); });

  std::vector<NodeId> unplaced;
  for (const auto& [thread_node, tally] : by_thread) {
    if (index_of(tally->stack) >= dictionary.leaf.size()) {
      nodes_[child(thread_node, note("[damaged]"))].self += tally->value;
      continue;
    }
    NodeId source = dictionary.leaf[index_of(tally->stack)];
    for (; !is_root(source) && placed[index_of(source)].under_thread != thread_node;
         source = dictionary.parent[index_of(source)]) {
      unplaced.push_back(source);
    }
    uint32_t node = is_root(source) ? thread_node : placed[index_of(source)].node;
    if (is_root(source) && is_truncated(id_at<StackEnd>(index_of(source))))
      node = child(node, note("[truncated]"));
    for (; !unplaced.empty(); unplaced.pop_back()) {
      uint32_t& name = function_names[index_of(dictionary.function_id_at(unplaced.back()))];
      if (name == 0) name = name_id(function_label(dictionary, dictionary.function_at(unplaced.back())));
      node = child(node, name);
      placed[index_of(unplaced.back())] = {thread_node, node};
    }
    nodes_[node].self += tally->value;
    if (tally->fingerprint != 0) leaves_[{thread_node, tally->fingerprint}] = node;
  }
}

FlameTree FlameMerger::tree(double least_share) const {
  std::vector<uint32_t> by_name(names_.size());
  std::iota(by_name.begin(), by_name.end(), 0);
  std::ranges::sort(by_name, {},
                    [this](uint32_t name) { return std::tie(names_[name].text, names_[name].role); });
  std::vector<uint32_t> rank(by_name.size());
  for (uint32_t position = 0; position < by_name.size(); ++position) rank[by_name[position]] = position;

  uint64_t whole = 0;
  for (const Node& node : nodes_) whole += node.self.weight;
  const auto least = static_cast<uint64_t>(least_share * static_cast<double>(whole));

  // A child always has a higher number than its parent, so sums run backwards and places forwards.
  std::vector<FlameValue> totals(nodes_.size());
  std::vector<uint32_t> sizes(nodes_.size(), 1);
  std::vector<uint32_t> first_child(nodes_.size());
  std::vector<uint32_t> next_sibling(nodes_.size());
  for (auto node = static_cast<uint32_t>(nodes_.size() - 1); node > 0; --node) {
    const uint32_t parent = nodes_[node].parent;
    totals[parent] += totals[node] += nodes_[node].self;
    if (totals[node].weight < least) continue;
    sizes[parent] += sizes[node];
    next_sibling[node] = std::exchange(first_child[parent], node);
  }

  FlameTree tree{names_, std::vector<FlameNode>(sizes[0])};
  tree.nodes[0] = {.subtree_end = sizes[0], .total = totals[0]};
  std::vector<uint32_t> places(nodes_.size());
  std::vector<uint32_t> siblings;
  for (uint32_t parent = 0; parent < nodes_.size(); ++parent) {
    siblings.clear();
    for (uint32_t node = first_child[parent]; node != 0; node = next_sibling[node]) siblings.push_back(node);
    if (siblings.size() > 1)
      std::ranges::sort(siblings, {}, [&](uint32_t node) { return rank[nodes_[node].name]; });
    const FlameNode& above = tree.nodes[places[parent]];
    uint32_t place = places[parent] + 1;
    uint64_t left = above.left;
    for (const uint32_t node : siblings) {
      places[node] = place;
      tree.nodes[place] = {nodes_[node].name, places[parent],   above.depth + 1, place + sizes[node], left,
                           totals[node],      nodes_[node].self};
      place += sizes[node];
      left += totals[node].weight;
    }
  }
  return tree;
}

}  // namespace corescope
