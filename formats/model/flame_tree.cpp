#include "formats/model/flame_tree.h"

#include <algorithm>

#include "formats/text/quantities.h"

namespace corescope {

std::vector<uint32_t> FlameTree::path_to(uint32_t node) const {
  std::vector<uint32_t> path(nodes[node].depth);
  for (; node != 0; node = nodes[node].parent) path[nodes[node].depth - 1] = node;
  return path;
}

std::vector<uint32_t> FlameTree::children_of(uint32_t node) const {
  std::vector<uint32_t> children;
  for (uint32_t child = node + 1; child < nodes[node].subtree_end; child = nodes[child].subtree_end) {
    children.push_back(child);
  }
  std::ranges::stable_sort(children, std::greater(),
                           [this](uint32_t child) { return nodes[child].total.weight; });
  return children;
}

std::string FlameTree::describe(const FlameValue& value) const {
  const std::string samples = counted(value.samples, counted_noun);
  return weight_is_time ? samples + ", " + format_duration(Nanos(value.weight)) : samples;
}

}  // namespace corescope
