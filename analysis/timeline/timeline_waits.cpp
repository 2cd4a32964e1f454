#include "analysis/timeline/timeline_waits.h"

#include "analysis/waits/wait_walk.h"

namespace corescope {
namespace {

class WaitKeeper {
 public:
  WaitKeeper(TimelineWaits& kept, Nanos shortest) : kept_(kept), shortest_(std::max(shortest, 1ns)) {}

  void add(const WaitWindow& window, WallInterval part) {
    known_.clear();
    for (const SeenWait& seen : window.waits) {
      if (seen.span.length() >= shortest_ && seen.span.overlaps(part)) add(seen);
    }
  }

 private:
  void add(const SeenWait& seen) {
    const ThreadWait& stored = seen.stored;
    TimelineWait wait{.span = seen.span,
                      .queued = is_in_queue(stored.state) ? seen.span.length() : stored.queued,
                      .segment = seen.origin->segment,
                      .stack = stored.waiter.stack,
                      .reason = seen.reason,
                      .verdict = seen.verdict,
                      .is_open = stored.is_open};
    if (seen.is_queue_apart) wait.queued = 0ns;
    if (stored.waker) {
      wait.wakers_stack = stored.waker->stack;
      wait.waker = place_of(*seen.origin, stored.waker->thread);
    }
    std::vector<TimelineWait>& waits = kept_.threads[place_of(*seen.origin, stored.waiter.thread)].waits;
    // A wait that lasts into this window was in the last one too, which knew less of its end.
    while (!waits.empty() && waits.back().span.end > wait.span.start + kWaitTimeUnit) {
      wait.span.start = std::min(wait.span.start, waits.back().span.start);
      waits.pop_back();
    }
    waits.push_back(wait);
  }

  uint32_t place_of(const WaitOrigin& origin, ThreadId id) {
    const auto [known, is_new_here] = known_.try_emplace({&origin, id});
    if (!is_new_here) return known->second;
    NamedThread thread = NamedThread::of(*origin.dictionary, id);
    const auto [place, is_new] = kept_.places.try_emplace(track_of(thread), kept_.threads.size());
    if (is_new) kept_.threads.push_back({std::move(thread)});
    return known->second = place->second;
  }

  TimelineWaits& kept_;
  Nanos shortest_;
  absl::flat_hash_map<std::pair<const WaitOrigin*, ThreadId>, uint32_t> known_;
};

}  // namespace

TimelineWaits read_timeline_waits(const Inquiry& inquiry, const Query& query, Nanos shortest) {
  TimelineWaits kept;
  WaitKeeper keeper(kept, shortest);
  kept.caveats = walk_wait_windows(
      inquiry, {.span = query.span, .event = query.event, .shows_interpreter = query.shows_interpreter},
      /*judges=*/true, [&keeper](const WaitWindow& window, WallInterval part) { keeper.add(window, part); });
  return kept;
}

}  // namespace corescope
