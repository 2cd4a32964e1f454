#include "analysis/waits/chains.h"

#include <absl/container/flat_hash_map.h>

#include <map>
#include <mutex>
#include <set>

#include "analysis/query/sample_filter.h"
#include "analysis/recording/labels.h"
#include "analysis/waits/reasons.h"
#include "formats/text/printable.h"

namespace corescope {
namespace {

constexpr size_t kLongestChain = 12;
/// What a waker did for less than this part of a wait does not explain it.
constexpr int kLeastPart = 4;

/// The samples of some threads.
class RunningThreads {
 public:
  RunningThreads(const Inquiry& inquiry, const Query& query) {
    if (query.tids.empty()) return;
    std::mutex mutex;
    inquiry.for_each_segment(query.span, [&](const Segment& segment) {
      const SampleFilter filter(inquiry, segment, query);
      if (filter.event() == nullptr) return;
      const auto dictionary = inquiry.dictionary(segment, query.span.end, query.shows_interpreter);
      const std::scoped_lock lock(mutex);
      const WaitOrigin& origin = origins_.emplace_back(WaitOrigin{&segment, dictionary});
      filter.read_tracks([&](const Track& track) {
        for (const Sample& sample : track.samples) {
          if (!filter.matches(sample)) continue;
          const Nanos length = filter.event()->is_clock ? Nanos(sample.weight) : filter.event()->period;
          by_thread_[origin.thread(sample.thread).tid].push_back(
              {segment.clock.to_wall(sample.time), length, &origin, {sample.thread, sample.stack}});
        }
      });
    });
    for (auto& [tid, runs] : by_thread_) std::ranges::sort(runs, {}, &Run::time);
  }

  /// Its stack is the callers that most of the samples share.
  std::optional<ChainLink> work_of(Pid tid, WallInterval span) const {
    constexpr ptrdiff_t kMostRead = 200;
    const auto found = by_thread_.find(tid);
    if (found == by_thread_.end()) return std::nullopt;
    const auto first = std::ranges::lower_bound(found->second, span.start, {}, &Run::time);
    const auto end = std::ranges::lower_bound(found->second, span.end, {}, &Run::time);
    if (first == end) return std::nullopt;
    ChainLink link{thread_at(*first->origin, first->task)};
    std::vector<std::vector<FlameName>> stacks;
    for (auto run = first; run != end; ++run) {
      link.time += run->length;
      if ((run - first) % ((end - first) / kMostRead + 1) == 0)
        stacks.push_back(stack_labels(*run->origin->dictionary, run->task.stack));
    }
    link.time = std::min(link.time, span.length());
    link.thread.stack = shared_callers(std::move(stacks));
    return link;
  }

 private:
  struct Run {
    WallTime time;
    Nanos length{};
    const WaitOrigin* origin = nullptr;
    ThreadStack task;
  };

  static std::vector<FlameName> shared_callers(std::vector<std::vector<FlameName>> stacks) {
    const size_t all = stacks.size();
    std::vector<FlameName> path;
    for (size_t depth = 0;; ++depth) {
      std::erase_if(stacks, [depth](const auto& stack) { return stack.size() <= depth; });
      std::map<std::string, size_t> counts;
      for (const auto& stack : stacks) ++counts[stack[depth].text];
      const auto most = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
      if (most == counts.end() || (depth != 0 && 2 * most->second < all)) return path;
      std::erase_if(stacks, [&](const auto& stack) { return stack[depth].text != most->first; });
      path.push_back(stacks.front()[depth]);
    }
  }

  std::deque<WaitOrigin> origins_;
  std::map<Pid, std::vector<Run>> by_thread_;
};

/// The waits of one thread at one place, within some time.
struct Stay {
  const SeenWait* longest = nullptr;
  Nanos time{};
};

/// Where the waker of `wait` waited most during `span`, which is a part of it.
Stay wakers_stay(const WaitWindow& window, const SeenWait& wait, WallInterval span) {
  const std::span<const SeenWait> others = window.of_thread(wait.waker_tid);
  std::map<uint64_t, Stay> stays;
  Stay most;
  // A thread's waits follow each other, so their ends are in order too.
  auto other =
      std::ranges::upper_bound(others, span.start, {}, [](const SeenWait& one) { return one.span.end; });
  for (; other != others.end() && other->span.end < wait.span.end; ++other) {
    Stay& stay = stays[other->place];
    stay.time = std::min(stay.time + other->weight_in(span), span.length());
    if (stay.longest == nullptr ||
        other->span.clipped_to(span).length() > stay.longest->span.clipped_to(span).length())
      stay.longest = &*other;
    if (stay.time > most.time) most = stay;
  }
  return most;
}

/// A wait whose waker is to be described.
struct Hop {
  const SeenWait* wait = nullptr;
  WallInterval span;  ///< The part of it that matters to the first wait.
  size_t passed = 0;
  Stay stay;
  bool is_one_wait = false;  ///< The stay is mostly its longest wait.
};

std::vector<Hop> hops_from(const WaitWindow& window, const SeenWait& first) {
  std::vector<Hop> hops;
  // Each step leads to a wait that ends earlier, so there is no circle.
  for (Hop hop{&first, first.span};
       hop.wait->waker_tid > 0 && !hop.wait->was_killed && hops.size() < kLongestChain;) {
    hop.stay = wakers_stay(window, *hop.wait, hop.span);
    const SeenWait* next = hop.stay.longest;
    const WallInterval shared = next != nullptr ? next->span.clipped_to(hop.span) : WallInterval();
    hop.is_one_wait = !shared.empty() && shared.length() >= hop.span.length() / kLeastPart;
    // In a convoy, each only hands on what it has just got.
    const bool is_passed = hop.is_one_wait && next->place == hop.wait->place && next->waker_tid > 0;
    if (!is_passed) hops.push_back(hop);
    if (!hop.is_one_wait) break;
    hop = {next, shared, is_passed ? hop.passed + 1 : 0};
  }
  return hops;
}

std::vector<ChainLink> links_of(std::span<const Hop> hops, const RunningThreads& running) {
  std::vector<ChainLink> chain;
  for (const auto& [wait, span, passed, stay, is_one_wait] : hops) {
    std::optional<ChainLink> work = running.work_of(wait->waker_tid, span);
    const Nanos ran = work ? work->time : 0ns;
    if (std::max(ran, stay.time) <= span.length() / kLeastPart) {
      const ThreadAt waker = thread_at(*wait->origin, wait->stored.waker.value());
      chain.push_back(
          {.thread = {waker.pid, waker.tid, waker.comm, waker.process, waker.cgroup, {}, waker.workload},
           .passed = passed});
      break;
    }
    if (work && ran > stay.time) {
      chain.emplace_back(std::move(*work)).passed = passed;
      break;
    }
    const SeenWait& own = *stay.longest;
    chain.push_back({thread_at(*own.origin, own.stored.waiter), own.reason, stay.time, passed});
    if (is_one_wait && own.stored.waker) chain.back().waker = thread_at(*own.origin, *own.stored.waker);
  }
  return chain;
}

}  // namespace

std::string waker_label(const WaitOrigin& origin, ThreadStack waker) {
  const Thread& thread = origin.thread(waker.thread);
  if (thread.pid != 0) return thread_label(thread);
  return clues_of(*origin.dictionary, waker.stack).of_waker == WaitClue::timer ? "timer" : "interrupt";
}

ThreadAt thread_at(const WaitOrigin& origin, ThreadStack task) {
  const Thread& thread = origin.thread(task.thread);
  return {thread.pid,
          thread.tid,
          waker_label(origin, task),
          thread.pid == 0 ? "" : printable(thread.process),
          printable(origin.dictionary->cgroups[index_of(thread.cgroup)]),
          stack_labels(*origin.dictionary, task.stack),
          origin.dictionary->workload_of(thread.cgroup)};
}

std::vector<std::vector<ChainLink>> follow_chains(const Inquiry& inquiry, const Query& query,
                                                  const WaitWindow& window,
                                                  std::span<const SeenWait* const> waits) {
  std::vector<std::vector<Hop>> hops;
  std::set<Pid> wakers;
  std::optional<WallInterval> span;
  for (const SeenWait* wait : waits) {
    for (const Hop& hop : hops.emplace_back(hops_from(window, *wait))) {
      wakers.insert(hop.wait->waker_tid);
      span = hop.span.joined_with(span.value_or(hop.span));
    }
  }
  const RunningThreads running(inquiry, {.span = span.value_or(WallInterval()).clipped_to(window.span),
                                         .event = query.event,
                                         .tids = {wakers.begin(), wakers.end()},
                                         .shows_interpreter = query.shows_interpreter});
  std::vector<std::vector<ChainLink>> chains;
  chains.reserve(hops.size());
  for (const std::vector<Hop>& own : hops) chains.push_back(links_of(own, running));
  return chains;
}

}  // namespace corescope
