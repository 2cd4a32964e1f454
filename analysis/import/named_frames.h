#pragma once

#include "formats/model/samples.h"
#include "symbolizer/code/kernel_code.h"

// For files whose frames another tool has already named.

namespace corescope {

/// What a path, and an address in it, say about a module.
Module module_named(std::string_view file, uint64_t address);

SampleTrigger trigger_of_event(std::string_view name);

/// What one frame says about the kind of its sample.
struct FrameClues {
  bool in_kernel = false;
  KernelClues clues = 0;
};

/// Collects the clues of a stack, from its leaf outwards.
class StackClues {
 public:
  void add(FrameClues frame) {
    if (!leaf_) leaf_ = frame;
    all_ |= frame.clues;
  }
  SampleKind kind(bool is_idle_task, SampleTrigger trigger) const;

 private:
  std::optional<FrameClues> leaf_;
  KernelClues all_ = 0;
};

}  // namespace corescope
