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
};

/// Merges the stacks of several segments into one tree, by name.
class FlameMerger {
 public:
  /// Ids that `dictionary` does not have go under "[damaged]".
  void add(const Dictionary& dictionary, std::span<const StackTally> tallies);

  FlameTree finish() &&;

 private:
  struct Node {
    uint32_t parent = 0;
    uint32_t name = 0;
    FlameValue self;
  };

  uint32_t name_id(FlameName name);
  uint32_t child(uint32_t parent, uint32_t name);

  FlameTree tree_;
  absl::flat_hash_map<std::pair<std::string, FrameRole>, uint32_t> name_ids_;
  std::vector<Node> nodes_{Node{}};
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> children_;
};

}  // namespace corescope
