// Chooses the one frame of a stack that a reader needs: `keysCommand`, and not the leaf `dictNext` or the
// root `main`.
#pragma once

#include <optional>
#include <span>

#include "formats/model/flame_tree.h"

namespace corescope {

/// A function of the spike's most typical stack, and what its program usually does with it.
struct WeighedFrame {
  const FlameName* name = nullptr;
  double share = 0;           ///< Of the spike's time, with its callees.
  double own_share = 0;       ///< Without them.
  double usual_running = 0;   ///< The same of the program's samples at other times.
  double usual_waiting = 0;   ///< And of its sleep.
  bool wakes_others = false;  ///< At other times it was on the stack of a waker.
};

// Each takes the frames from the root, and gives a place among them. That is empty if there is no frame.

/// `knows_usual` says that there are enough usual samples for the lack of a function to mean something.
std::optional<size_t> telling_frame_of_work(std::span<const WeighedFrame> frames, bool knows_usual);
std::optional<size_t> telling_frame_of_wait(std::span<const WeighedFrame> frames);
/// The innermost of the kernel's frames outside its scheduler. A signal stops a thread anywhere.
std::optional<size_t> telling_frame_of_stop(std::span<const WeighedFrame> frames);

/// The same for a single stack, of whose program nothing else is known. Null if it has no frame.
const FlameName* telling_frame_of(std::span<const FlameName> stack, bool is_waiting);

/// True if its program seldom runs it, and neither sleeps in it nor wakes others from it.
bool is_new_work(const WeighedFrame& frame);
bool is_usual_work(const WeighedFrame& frame);

}  // namespace corescope
