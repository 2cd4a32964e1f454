#pragma once

// Turns what a hook has captured of a task into a sample for the symbolizer.

#include "recorder/bpf/captured_wait.h"
#include "symbolizer/symbolizer.h"

namespace corescope {

/// 0 for a task with no user side.
uint64_t user_sp_of(const wait_task& task);

std::string comm_in(std::span<const char, 16> comm);

/// The part of a hook's kernel stack that belongs to the task or to its waking.
struct OwnFrames {
  size_t first = 0;  ///< The hook's own frames come before.
  size_t end = 0;
  /// An interrupt or a timer ran the hook. The frames from `end` on are of whatever was running then.
  bool is_interrupt = false;
};

/// `functions` are the names of the frames, innermost first.
OwnFrames own_frames_of(std::span<const std::string_view> functions, bool is_waker);

/// A task on its way to its names.
struct TaskNaming {
  Naming naming;
  /// Of a task that is not recorded. The symbolizer knows nothing of it, and it has only its kernel stack.
  std::optional<Thread> stranger;
};

TaskNaming begin_naming(const CapturedWait& wait, Symbolizer& symbolizer);

/// Its naming must be done.
ThreadStack names_of(TaskNaming& task, Symbolizer& symbolizer);

}  // namespace corescope
