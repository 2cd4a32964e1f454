#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>

#include "formats/model/dictionary.h"
#include "formats/model/flame_tree.h"

namespace corescope {

struct StackTally {
  ThreadId thread{};
  StackId stack{};
  FlameValue value;
  /// Equal for stacks of equal names in any segment, which then are not walked again. 0 if unknown.
  uint64_t fingerprint = 0;
};

/// Merges the stacks of several segments into one tree, by name.
class FlameMerger {
 public:
  /// Ids that `dictionary` does not have go under "[damaged]".
  void add(const Dictionary& dictionary, std::span<const StackTally> tallies);

  /// Another way to fill it, a frame at a time. The root is node 0.
  uint32_t name_id(FlameName name);
  uint32_t child(uint32_t parent, uint32_t name);
  void add_self(uint32_t node, FlameValue value) { nodes_[node].self += value; }

  /// Without the nodes that have less than `least_share` of the weight, which is much quicker.
  FlameTree tree(double least_share = 0) const;

 private:
  struct Node {
    uint32_t parent = 0;
    uint32_t name = 0;
    FlameValue self;
  };

  std::vector<FlameName> names_ = FlameTree().names;
  absl::flat_hash_map<std::pair<std::string, FrameRole>, uint32_t> name_ids_;
  std::vector<Node> nodes_{Node{}};
  /// By the thread's node and the stack's fingerprint.
  absl::flat_hash_map<std::pair<uint32_t, uint64_t>, uint32_t> leaves_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> children_;
};

}  // namespace corescope
