#pragma once

// Turns merged stacks into the frames of a flame graph.

#include "formats/model/stack_tree.h"

namespace corescope {

/// A flame graph has about this many frames at most, which take 112 MB. No screen or picture shows a tenth of
/// them.
inline constexpr size_t kMostFlameFrames = 2'000'000;

/// Past `most_frames`, the stacks that are rarest lose their middle to one frame "[frames left out]". They
/// keep their thread, their innermost frames and their samples.
FlameTree flame_tree_of(const StackTree& stacks, size_t most_frames = kMostFlameFrames);

/// Only the frames that have at least this share of the weight, which is much quicker.
FlameTree wide_frames_of(const StackTree& stacks, double least_share);

}  // namespace corescope
