#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "formats/model/flame_tree.h"

namespace corescope {

/// Frames that follow each other with no fork between them, and in which only the last may have samples.
struct StackLink {
  uint32_t first = 0;  ///< In the tree's frames.
  uint32_t length = 0;
  uint32_t parent = 0;
  uint32_t depth = 0;        ///< The number of frames before its first.
  uint32_t subtree_end = 0;  ///< The first link that is not this one or below it.
  FlameValue total;
  FlameValue self;
};

/// Merged stacks at four bytes a frame, where a `FlameTree` takes 56, so that it can hold every stack whole.
/// Links are in pre-order with siblings by name. Link 0 is the root, and has no frames.
struct StackTree {
  std::vector<FlameName> names = FlameTree().names;
  std::vector<uint32_t> frames;  ///< Each is a name.
  std::vector<StackLink> links{{.subtree_end = 1}};

  std::span<const uint32_t> frames_of(const StackLink& link) const {
    return std::span(frames).subspan(link.first, link.length);
  }
  /// The names from the thread to the link's last frame.
  std::vector<uint32_t> path_to(uint32_t link) const;

  /// `shared` is the number of names that a stack has in common with the one before it.
  using StackVisitor =
      std::function<void(std::span<const uint32_t> path, size_t shared, const FlameValue& value)>;
  /// Visits each stack that has samples, in the order of names.
  void visit_stacks(const StackVisitor& visit) const;
};

}  // namespace corescope
