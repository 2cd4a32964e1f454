#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <vector>

namespace corescope {

/// Numbers stacks, so that equal ones have one number and common callers are stored once. A stack is a path
/// of numbered frames, and its number is that of its last node. Node 0 is the empty stack.
class StackPaths {
 public:
  /// A node that does not come right after its parent.
  struct Fork {
    uint32_t node = 0;
    uint32_t parent = 0;
  };

  uint32_t child(uint32_t parent, uint32_t frame);
  /// The frames, from the root.
  std::vector<uint32_t> path_to(uint32_t node) const;

  /// The frame of each node.
  const std::vector<uint32_t>& frames() const { return frames_; }
  /// In the order of their nodes.
  const std::vector<Fork>& forks() const { return forks_; }

 private:
  /// Most nodes have one child, made right after them, so only forks need their parent.
  std::vector<uint32_t> frames_{0};
  std::vector<bool> is_fork_{true};
  std::vector<Fork> forks_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> forks_by_parent_and_frame_;
};

inline uint32_t StackPaths::child(uint32_t parent, uint32_t frame) {
  const auto next = static_cast<uint32_t>(frames_.size());
  const bool is_fork = parent + 1 != next || parent == 0;
  if (is_fork) {
    if (parent != 0 && frames_[parent + 1] == frame && !is_fork_[parent + 1]) return parent + 1;
    const auto [entry, added] = forks_by_parent_and_frame_.try_emplace({parent, frame}, next);
    if (!added) return entry->second;
    forks_.push_back({next, parent});
  }
  frames_.push_back(frame);
  is_fork_.push_back(is_fork);
  return next;
}

}  // namespace corescope
