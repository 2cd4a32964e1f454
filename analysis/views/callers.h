// A flame tree seen from its functions.
#pragma once

#include <stop_token>

#include "formats/model/flame_tree.h"

namespace corescope {

struct CallShare {
  uint32_t name = 0;  ///< In the tree's names.
  FlameValue value;
};

/// Both are heaviest first. A stack counts once, however often it passes through the function.
struct Neighbours {
  std::vector<CallShare> callers;  ///< Of its outermost call; a thread where that is the stack's root.
  std::vector<CallShare> callees;  ///< Of its innermost call.
};

Neighbours neighbours_of(const FlameTree& tree, uint32_t name);

inline constexpr uint32_t kMostCallers = 200;

/// The stacks from their innermost function outwards, each cut after `kMostCallers` frames. Unlike in other
/// trees, the heaviest of some siblings comes first.
FlameTree bottom_up(const FlameTree& tree, const std::stop_token& stop = {});

/// Both trees have the function as their root, and the heaviest of some siblings first. A stack counts once,
/// with its outermost call of the function.
struct Sandwich {
  FlameTree callers, callees;
};

Sandwich sandwich_of(const FlameTree& tree, uint32_t name, const std::stop_token& stop = {});

}  // namespace corescope
