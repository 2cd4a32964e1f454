// Tells what a thread waited for, by its kernel stack and that of its waker.
#pragma once

#include "analysis/query/query.h"
#include "formats/model/dictionary.h"

namespace corescope {

/// What the innermost telling function of a kernel stack says.
enum class WaitClue : uint8_t {
  none,
  // Each of these settles the reason.
  lock,
  disk,
  network,
  pipe,
  child,
  page_fault,
  timer,
  stopped,
  death,  ///< Only of a waker, which ends all threads of its process.
  // With these, it depends on what ends the wait.
  futex,
  poll,
  signal,
};

struct WaitClues {
  WaitClue of_sleeper = WaitClue::none;
  WaitClue of_waker = WaitClue::none;
  bool names_a_lock = false;  ///< One of its innermost user frames does.
  /// They name a lock that only ever guards data. Python's, for one, also serve to wait for work.
  bool takes_a_mutex = false;
  /// It is a spare thread or a helper of Go's scheduler, and has no goroutine of the program.
  bool is_parked = false;
  bool is_remote = false;  ///< It is in a network file system.
};

WaitClues clues_of(const Dictionary& dictionary, StackId stack);

/// `waker` is `none` if nobody is known to have woken it.
WaitReason reason_for(WaitState state, const WaitClues& own, WaitClue waker);

/// True if only a waker could tell the reason.
constexpr bool needs_waker(WaitClue clue) { return clue >= WaitClue::futex; }

}  // namespace corescope
