#include "formats/model/stack_paths.h"

#include <algorithm>

namespace corescope {

std::vector<uint32_t> StackPaths::path_to(uint32_t node) const {
  std::vector<uint32_t> path;
  while (node != 0) {
    const Fork& fork = *std::prev(std::ranges::upper_bound(forks_, node, {}, &Fork::node));
    std::reverse_copy(frames_.begin() + fork.node, frames_.begin() + node + 1, std::back_inserter(path));
    node = fork.parent;
  }
  std::ranges::reverse(path);
  return path;
}

}  // namespace corescope
