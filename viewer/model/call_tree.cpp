#include "viewer/model/call_tree.h"

#include <ranges>

namespace corescope {
namespace {

uint64_t way_to(const FlameTree& tree, uint32_t node, uint64_t way_to_parent) {
  return absl::HashOf(way_to_parent, tree.name_of(node).text, tree.name_of(node).role);
}

uint64_t way_to(const FlameTree& tree, uint32_t node) {
  uint64_t way = 0;
  for (const uint32_t step : tree.path_to(node)) way = way_to(tree, step, way);
  return way;
}

}  // namespace

std::vector<CallRow> CallTree::rows_of(const FlameTree& tree) const {
  struct Pending {
    uint32_t node = 0;
    uint64_t way = 0;
    bool is_on_heaviest_way = true;
  };
  std::vector<CallRow> rows;
  for (std::vector<Pending> pending(1); !pending.empty();) {
    const auto [node, way, is_on_heaviest_way] = pending.back();
    pending.pop_back();
    const auto chosen = open_.find(way);
    const bool is_open = chosen != open_.end()
                             ? chosen->second
                             : is_on_heaviest_way && 4 * tree.nodes[node].total.weight >= tree.total().weight;
    if (node != 0) rows.push_back({node, tree.nodes[node].subtree_end > node + 1, is_open});
    if (!is_open) continue;
    const std::vector<uint32_t> callees = tree.children_of(node);
    for (const uint32_t callee : callees | std::views::reverse)
      pending.push_back({callee, way_to(tree, callee, way), is_on_heaviest_way && callee == callees.front()});
  }
  return rows;
}

void CallTree::set_open(const FlameTree& tree, uint32_t node, bool is_open) {
  open_[way_to(tree, node)] = is_open;
}

void CallTree::open_heaviest_way(const FlameTree& tree, uint32_t node) {
  for (uint64_t way = way_to(tree, node); tree.nodes[node].subtree_end > node + 1;
       way = way_to(tree, node, way)) {
    open_[way] = true;
    node = tree.children_of(node).front();
  }
}

}  // namespace corescope
