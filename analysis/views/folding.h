// Makes stacks shorter and fewer, and loses no sample.
#pragma once

#include <span>

#include "formats/model/stack_tree.h"

namespace corescope {

struct Folding {
  /// Threads whose names differ only in their numbers share one tower.
  bool pools = false;
  /// A call of a function that is already in the stack goes back to that frame.
  bool recursion = false;
  /// By the name of the file. Of a run of frames in one of these, only the first stays.
  std::vector<std::string> libraries;

  bool folds_frames() const { return recursion || !libraries.empty(); }
  bool operator==(const Folding&) const = default;
};

/// Folds the frames of single stacks.
class FrameFolder {
 public:
  /// Both must outlive it. `names` may grow.
  FrameFolder(const Folding& folding, const std::vector<FlameName>& names)
      : folding_(folding), names_(names) {}

  /// Both paths are of names, from the root. The result is valid until the next call.
  std::span<const uint32_t> fold(std::span<const uint32_t> path);

 private:
  /// The number of its folded library, from 1; 0 if it is in none.
  size_t library_of(uint32_t name) const;

  const Folding& folding_;
  const std::vector<FlameName>& names_;
  std::vector<uint32_t> folded_;
  /// Where each name was last put in `folded_`. It may have been taken out since.
  std::vector<size_t> places_;
};

StackTree folded(StackTree stacks, const Folding& folding);

}  // namespace corescope
