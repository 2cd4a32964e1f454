#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <vector>

#include "formats/model/dictionary.h"
#include "formats/model/stack_paths.h"
#include "formats/model/stack_tree.h"
#include "formats/model/waits.h"

namespace corescope {

struct StackTally {
  ThreadId thread{};
  StackId stack{};
  FlameValue value;
  /// Equal for stacks of equal names in any segment, which then are not walked again. 0 if unknown.
  uint64_t fingerprint = 0;
};

/// Waits of one stack. `ending` is a frame that follows it, if it is not empty, and the stack of `waker`
/// follows that.
struct WaitTally {
  ThreadStack waiter;
  std::string ending;
  std::optional<StackId> waker;
  FlameValue value;
};

/// Merges the stacks of several segments into one tree, by name.
class StackMerger {
 public:
  /// Ids that `dictionary` does not have go under "[damaged]".
  void add(const Dictionary& dictionary, std::span<const StackTally> tallies);
  void add(const Dictionary& dictionary, std::span<const WaitTally> tallies);

  /// Another way to fill it, a frame at a time. The root is node 0.
  uint32_t name_id(FlameName name);
  uint32_t child(uint32_t parent, uint32_t name) { return paths_.child(parent, name); }
  void add_self(uint32_t node, FlameValue value) { selves_[self_of(node)].second += value; }

  StackTree tree() const;

 private:
  /// Where a stack has been, for one thread.
  struct Placed {
    uint32_t under_thread = 0;
    uint32_t node = 0;
  };
  /// What one call of `add` knows of its dictionary. Node 0 is the root and name 0 its name, so 0 is "not
  /// yet".
  struct Placing {
    const Dictionary& dictionary;
    std::vector<uint32_t> function_names;
    std::vector<Placed> placed;
    std::vector<NodeId> unplaced;
  };

  uint32_t note(const char* text) { return name_id({text, "", FrameRole::note}); }
  uint32_t self_of(uint32_t node);
  uint32_t place(uint32_t thread_node, StackId stack, Placing& placing);
  /// In the order of their nodes, in which a parent comes before its children.
  std::vector<StackLink> cut_into_links() const;

  std::vector<FlameName> names_ = FlameTree().names;
  absl::flat_hash_map<std::pair<std::string, FrameRole>, uint32_t> name_ids_;
  StackPaths paths_;
  /// The nodes that have samples of their own, and their places in that list: by the node, and by the
  /// thread's node and the stack's fingerprint.
  std::vector<std::pair<uint32_t, FlameValue>> selves_;
  absl::flat_hash_map<uint32_t, uint32_t> self_by_node_;
  absl::flat_hash_map<std::pair<uint32_t, uint64_t>, uint32_t> self_by_fingerprint_;
};

}  // namespace corescope
