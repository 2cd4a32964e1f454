#include "formats/model/stack_tree.h"

#include <algorithm>

namespace corescope {

std::vector<uint32_t> StackTree::path_to(uint32_t link) const {
  std::vector<uint32_t> path(links[link].depth + links[link].length);
  for (; link != 0; link = links[link].parent)
    std::ranges::copy(frames_of(links[link]), path.begin() + links[link].depth);
  return path;
}

void StackTree::visit_stacks(const StackVisitor& visit) const {
  std::vector<uint32_t> path;
  size_t shared = 0;
  for (const StackLink& link : links) {
    path.resize(link.depth);
    shared = std::min(shared, path.size());
    std::ranges::copy(frames_of(link), std::back_inserter(path));
    if (link.self.samples != 0) visit(path, std::exchange(shared, path.size()), link.self);
  }
}

}  // namespace corescope
