// The waits that a timeline can show. They take much longer to read than ticks, and so are read apart.
#pragma once

#include "analysis/timeline/track_cells.h"
#include "analysis/waits/wait_window.h"

namespace corescope {

struct TimelineWait {
  WallInterval span;
  Nanos queued{};                    ///< The last part of the span, in which it could have run.
  const Segment* segment = nullptr;  ///< The one that has its stacks.
  StackId stack{}, wakers_stack{};
  std::optional<uint32_t> waker;  ///< In `TimelineWaits::threads`.
  WaitReason reason = WaitReason::unknown;
  WaitVerdict verdict = WaitVerdict::usual;
  bool is_open = false;
};

struct TimelineWaits {
  struct Waiter {
    NamedThread thread;
    std::vector<TimelineWait> waits;  ///< In order.
  };

  /// The wakers are among them, also those with no wait of their own.
  std::vector<Waiter> threads;
  absl::flat_hash_map<TrackId, uint32_t> places;
  WaitCaveats caveats;
};

/// Those of all threads in the query's time that last at least `shortest`. The recording must outlive
/// the result.
TimelineWaits read_timeline_waits(const Inquiry& inquiry, const Query& query, Nanos shortest);

}  // namespace corescope
