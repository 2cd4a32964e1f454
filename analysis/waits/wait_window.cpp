#include "analysis/waits/wait_window.h"

#include <absl/container/flat_hash_map.h>

#include <mutex>

#include "analysis/query/sample_filter.h"
#include "analysis/waits/reasons.h"
#include "analysis/waits/timeouts.h"
#include "formats/bytes/hashing.h"
#include "formats/model/languages.h"

namespace corescope {
namespace {

/// A wait is stored when it has its names, and the rest of a class of waits some seconds after the last.
constexpr Nanos kLatestStoring = 45s;
/// From this length on, the time in the run queue after a sleep is a wait of its own.
constexpr Nanos kLongQueue = 10ms;

uint64_t hash_with(uint64_t hash, uint64_t value) {
  return (std::rotl(hash, 29) ^ value) * uint64_t{0x9e3779b97f4a7c15};
}

/// Works out what the waits of one segment need of each thread and stack, once.
class WaitDescriber {
 public:
  WaitDescriber(const Inquiry& inquiry, const WaitOrigin& origin, const Query& query)
      : origin_(origin), query_(query), filter_(inquiry, *origin.segment, query, *origin.dictionary) {}

  void add(const ThreadWait& stored, std::vector<SeenWait>& out) {
    const SeenWait whole = describe(stored);
    // A thread that tries a mutex again is still waiting for it, also while it queues for a CPU to do so.
    const bool tries_again = whole.takes_a_mutex && whole.has_timed_out;
    if (is_in_queue(stored.state) || stored.queued < kLongQueue || tries_again) {
      out.push_back(whole);
      return;
    }
    ThreadWait sleep = stored;
    sleep.span.end -= stored.queued;
    sleep.weight = std::max(0ns, stored.weight - stored.queued);
    sleep.is_open = false;
    out.emplace_back(describe(sleep)).is_queue_apart = true;
    out.push_back(describe({.span = {sleep.span.end, stored.span.end},
                            .queued = stored.queued,
                            .weight = stored.weight - sleep.weight,
                            .cpu = stored.cpu,
                            .waiter = stored.waiter,
                            .state = stored.was_throttled ? WaitState::throttled : WaitState::runnable,
                            .is_open = stored.is_open}));
    out.back().sleep_before = sleep.span.length();
  }

 private:
  struct KnownStack {
    WaitClues clues;
    uint64_t user_part = 0;
  };

  SeenWait describe(const ThreadWait& stored) {
    SeenWait wait{&origin_, stored, origin_.segment->clock.to_wall(stored.span)};
    wait.tid = origin_.thread(stored.waiter.thread).tid;
    WaitClue waker = WaitClue::none;
    if (stored.waker) {
      wait.waker_tid = origin_.thread(stored.waker->thread).tid;
      waker = stack(stored.waker->stack).clues.of_waker;
    }
    if (stored.was_killed) waker = WaitClue::death;
    const KnownStack own = stack(stored.waiter.stack);
    wait.reason = reason_for(stored.state, own.clues, waker);
    wait.has_timed_out = waker == WaitClue::timer && own.clues.of_sleeper != WaitClue::timer;
    wait.takes_a_mutex = own.clues.takes_a_mutex;
    wait.may_want_a_lock = own.clues.names_a_lock;
    wait.is_parked =
        own.clues.is_parked && stored.state == WaitState::asleep && wait.reason != WaitReason::stopped;
    wait.was_killed = waker == WaitClue::death;
    wait.needs_waker =
        needs_waker(own.clues.of_sleeper) && (!stored.waker || wait.was_killed) && !is_in_queue(stored.state);
    // A thread is preempted anywhere.
    wait.place =
        hash_with(pool_of(stored.waiter.thread),
                  is_in_queue(stored.state) ? index_of(stored.state)
                                            : hash_with(own.user_part, index_of(own.clues.of_sleeper)));
    if (wait.reason == WaitReason::stopped)
      wait.place =
          hash_with(stable_hash(origin_.thread(stored.waiter.thread).process), index_of(wait.reason));
    wait.is_selected = filter_.matches(stored.waiter) && query_.has_cpu(stored.cpu);
    return wait;
  }

  /// The threads of a pool have one name, but for a number.
  uint64_t pool_of(ThreadId id) {
    const auto [entry, added] = pools_.try_emplace(id);
    if (!added) return entry->second;
    std::string name = origin_.thread(id).comm;
    std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
    return entry->second = hash_with(stable_hash(name), stable_hash(origin_.thread(id).process));
  }

  KnownStack stack(StackId id) {
    const Dictionary& dictionary = *origin_.dictionary;
    const auto [entry, added] = stacks_.try_emplace(id);
    if (!added || index_of(id) >= dictionary.leaf.size()) return entry->second;
    entry->second.clues = clues_of(dictionary, id);
    for (NodeId node = dictionary.leaf[index_of(id)]; !is_root(node);
         node = dictionary.parent[index_of(node)]) {
      const Function& function = dictionary.function_at(node);
      const ModuleKind kind = dictionary.module_of(function).kind;
      if (kind == ModuleKind::kernel || kind == ModuleKind::interpreter || function.is_inlined) continue;
      // Native code goes by names alone, since compilers copy the first turn of a loop.
      const uint64_t address = dictionary.frames[index_of(dictionary.frame[index_of(node)])].address;
      entry->second.user_part = hash_with(hash_with(entry->second.user_part, stable_hash(function.name)),
                                          language_of(kind) != nullptr ? address : 0);
    }
    return entry->second;
  }

  const WaitOrigin& origin_;
  const Query& query_;
  SampleFilter filter_;
  absl::flat_hash_map<ThreadId, uint64_t> pools_;
  absl::flat_hash_map<StackId, KnownStack> stacks_;
};

/// A wait is in every segment that it lasted into. The last word on it stays.
void drop_earlier_versions(std::vector<SeenWait>& waits) {
  const auto identity = [](const SeenWait& wait) {
    return std::tuple(wait.tid, wait.stored.span.start - wait.sleep_before, wait.sleep_before != 0ns,
                      wait.stored.span.empty() ? &wait : nullptr);
  };
  std::ranges::sort(waits, {}, [](const SeenWait& wait) {
    return std::tuple(wait.tid, wait.stored.span.start - wait.sleep_before, wait.sleep_before != 0ns,
                      wait.stored.is_open, -wait.stored.weight, wait.place);
  });
  const auto repeats = std::ranges::unique(waits, {}, identity);
  waits.erase(repeats.begin(), repeats.end());
  std::ranges::stable_sort(waits, {},
                           [](const SeenWait& wait) { return std::pair(wait.tid, wait.span.start); });
}

/// A poll that has not ended waits for what ended the others at its place.
void borrow_reasons(std::vector<SeenWait>& waits) {
  absl::flat_hash_map<uint64_t, WaitReason> by_place;
  for (const SeenWait& wait : waits) {
    if (wait.needs_waker) by_place[wait.place] = WaitReason::unknown;
  }
  for (const SeenWait& wait : waits) {
    const auto known = by_place.find(wait.place);
    if (known != by_place.end() && wait.stored.waker && !wait.was_killed &&
        wait.reason != WaitReason::unknown && (!wait.has_timed_out || known->second == WaitReason::unknown))
      known->second = wait.reason;
  }
  for (SeenWait& wait : waits) {
    if (wait.needs_waker && by_place[wait.place] != WaitReason::unknown) wait.reason = by_place[wait.place];
  }
}

/// Adds the waits that touch the window, from the segments of `time`. With `only_ended`, it also leaves out a
/// segment that began earlier.
void read_segments(const Inquiry& inquiry, const Query& query, WallInterval time, bool only_ended,
                   WaitWindow& window) {
  std::mutex mutex;
  inquiry.for_each_segment(time, [&](const Segment& segment) {
    if (!segment.header().has_waits() || (only_ended && segment.span.start < time.start)) return;
    StoredWaits stored = segment.reader.read_waits(segment.clock.to_mono(window.span),
                                                   inquiry.damage_sink(segment), inquiry.stop);
    if (only_ended) std::erase_if(stored.list, [](const ThreadWait& wait) { return wait.is_open; });
    if (stored.list.empty() && stored.losses.empty()) return;
    const WallTime named_by = segment.clock.to_wall(stored.named_by);
    const auto dictionary = inquiry.dictionary(segment, named_by, query.shows_interpreter);
    std::unique_lock lock(mutex);
    const WaitOrigin& origin = window.origins.emplace_back(WaitOrigin{&segment, dictionary});
    lock.unlock();
    WaitDescriber describer(inquiry, origin, query);
    std::vector<SeenWait> waits;
    waits.reserve(stored.list.size());
    for (const ThreadWait& wait : stored.list) describer.add(wait, waits);
    lock.lock();
    window.waits.insert(window.waits.end(), waits.begin(), waits.end());
    for (const auto& [block, losses] : stored.losses)
      window.losses.emplace_back(segment.clock.to_wall(block), losses);
  });
}

/// The time from which on waits are missing from a window because they had not ended.
WallTime edge_of(const Recording& recording, WallInterval window) {
  if (window.end < recording.span().end) return window.end;
  return recording.segments().back().reader.sealed() ? WallTime::max() : recording.span().end;
}

void make_whole(WaitWindow& window, const Query& query, WallTime edge) {
  drop_earlier_versions(window.waits);
  join_timeouts(window.waits, edge);
  borrow_reasons(window.waits);
  for (SeenWait& wait : window.waits) {
    if (!query.reasons.empty() && std::ranges::count(query.reasons, wait.reason) == 0)
      wait.is_selected = false;
  }
}

}  // namespace

const Thread& WaitOrigin::thread(ThreadId id) const {
  static const Thread damaged{.comm = "[damaged]"};
  return index_of(id) < dictionary->threads.size() ? dictionary->threads[index_of(id)] : damaged;
}

WallInterval SeenWait::covered() const {
  return {span.start - stored.lead, std::max(span.end, span.start + kWaitTimeUnit)};
}

Nanos SeenWait::weight_in(WallInterval within) const {
  const auto part_of = [within](WallInterval time, Nanos weight) {
    const WallInterval inside = time.clipped_to(within);
    return inside.empty() ? 0ns
                          : (inside == time ? weight : scaled(weight, ratio(inside.length(), time.length())));
  };
  const Nanos own = std::min(stored.weight, span.length());
  return part_of(span, own) + part_of(covered(), stored.weight - own);
}

std::span<const SeenWait> WaitWindow::of_thread(Pid tid) const {
  const auto found = std::ranges::equal_range(waits, tid, {}, &SeenWait::tid);
  return {found.begin(), found.end()};
}

WaitWindow read_wait_window(const Inquiry& inquiry, const Query& query, WallInterval span) {
  WaitWindow window{span};
  const WallTime stored_by = span.end + kLatestStoring;
  read_segments(inquiry, query, {span.start, stored_by}, /*only_ended=*/false, window);
  if (std::ranges::any_of(window.losses, [](const auto& entry) { return entry.second.threads != 0; }))
    read_segments(inquiry, query, {stored_by, span.end + kLatestEndOfLeftOut}, /*only_ended=*/true, window);
  make_whole(window, query, edge_of(inquiry.recording, span));
  return window;
}

WaitWindow read_own_waits(const Inquiry& inquiry, const Query& query, WallInterval span) {
  WaitWindow window{span};
  read_segments(inquiry, query, span, /*only_ended=*/false, window);
  make_whole(window, query, span.end);
  return window;
}

}  // namespace corescope
