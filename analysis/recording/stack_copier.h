#pragma once

#include "formats/model/dictionary.h"
#include "formats/model/stack_paths.h"

namespace corescope {

/// Copies the stacks of one dictionary into paths. It visits each node once, however many stacks share it.
class StackCopier {
 public:
  StackCopier(const Dictionary& dictionary, StackPaths& paths)
      : dictionary_(dictionary), paths_(paths), copies_(dictionary.parent.size()) {}

  /// The dictionary must have the stack. `number_of` numbers a `FrameId`, and `number_of_cut` the frame that
  /// stands for the missing callers of a cut stack.
  template <class NumberOf, class NumberOfCut>
  uint32_t copy(StackId stack, const NumberOf& number_of, const NumberOfCut& number_of_cut) {
    NodeId node = dictionary_.leaf[index_of(stack)];
    for (; !is_root(node) && copies_[index_of(node)] == 0; node = dictionary_.parent[index_of(node)])
      uncopied_.push_back(node);
    uint32_t path = copies_[index_of(node)];
    if (is_root(node) && is_truncated(id_at<StackEnd>(index_of(node))))
      path = paths_.child(0, number_of_cut());
    for (; !uncopied_.empty(); uncopied_.pop_back()) {
      const size_t next = index_of(uncopied_.back());
      path = copies_[next] = paths_.child(path, number_of(dictionary_.frame[next]));
    }
    return path;
  }

 private:
  const Dictionary& dictionary_;
  StackPaths& paths_;
  std::vector<uint32_t> copies_;  ///< Of each node; 0 if it has none yet.
  std::vector<NodeId> uncopied_;
};

}  // namespace corescope
