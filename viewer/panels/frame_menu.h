// What a right click on a frame offers, in every view of stacks.
#pragma once

#include "viewer/model/document.h"

namespace corescope {

struct ClickedFrame {
  /// The way to it, from the root. It is the last.
  std::vector<FlameName> stack;
  std::optional<NamedThread> thread;  ///< If it is of one thread.
};

/// Inside a popup. `select` is for a frame that may lie outside the selection, and is called before the
/// function is looked up in the profile.
void add_frame_items(
    Document& document, const ClickedFrame& frame, const std::function<void()>& select = [] {});
void add_thread_items(Document& document, const NamedThread& thread);

ClickedFrame clicked_node(const FlameTree& tree, uint32_t node);

}  // namespace corescope
