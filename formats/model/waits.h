#pragma once

#include <optional>
#include <vector>

#include "formats/model/ids.h"
#include "formats/model/time.h"

namespace corescope {

/// What the scheduler said of a thread when it left its CPU. A wait stores the number in three bits.
enum class WaitState : uint8_t {
  asleep = 0,
  uninterruptible = 1,
  io = 2,  ///< The kernel counted it as iowait.
  runnable = 3,
  throttled = 4,  ///< Runnable, but its cgroup had used up its quota.
  other = 5,      ///< Only a later release knows it.
};

constexpr bool is_in_queue(WaitState state) {
  return state == WaitState::runnable || state == WaitState::throttled;
}

struct ThreadStack {
  ThreadId thread{};
  StackId stack{};
  bool operator==(const ThreadStack&) const = default;
};

/// Times of waits are stored as multiples of this.
inline constexpr Nanos kWaitTimeUnit = 10us;

/// One stay of a thread off its CPU.
struct ThreadWait {
  /// Until it ran again. It is empty in an entry that only stands for other waits.
  MonoInterval span;
  Nanos queued{};  ///< The last part of the span, in which it could have run.
  /// The waiting time that it stands for: its own, and that of like waits which were left out. Those began
  /// up to `lead` before it.
  Nanos weight{};
  Nanos lead{};
  CpuId cpu{};  ///< The one that it left.
  ThreadStack waiter;
  std::optional<ThreadStack> waker;  ///< Pid 0 is an interrupt or a timer.
  WaitState state = WaitState::asleep;
  bool is_open = false;        ///< It was still waiting at the span's end.
  bool began_earlier = false;  ///< It was already waiting at the span's start.
  bool was_throttled = false;  ///< A quota kept it in the queue.
  /// The recorder's rough view of whether the thread has spent most of its earlier sleep at this place. With
  /// neither, it has seen too little. It tells what a thread did long before the time that a reader looks at.
  bool is_at_home = false;
  bool is_away = false;
  bool was_killed = false;  ///< It was woken because its process was ending.

  /// The time over which its weight lies.
  MonoInterval covered() const { return {span.start - lead, std::max(span.end, span.start + kWaitTimeUnit)}; }
  bool operator==(const ThreadWait&) const = default;
};

struct WaitLosses {
  Nanos time{};             ///< Of waits that the recorder could not take.
  uint64_t threads = 0;     ///< That were in a long wait, and were left out because many others waited alike.
  bool is_damaged = false;  ///< Found by readers, never written.
  bool operator==(const WaitLosses&) const = default;
};

/// What a block has of waits. They may begin long before it, and end a little before it.
struct WaitRecords {
  std::vector<ThreadWait> list;
  WaitLosses losses;

  bool empty() const { return list.empty() && losses == WaitLosses(); }
  bool operator==(const WaitRecords&) const = default;
};

}  // namespace corescope
