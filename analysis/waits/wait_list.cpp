#include "analysis/waits/wait_list.h"

#include <cmath>
#include <map>

#include "analysis/waits/wait_walk.h"

namespace corescope {
namespace {

/// No list has more, however large its groups are.
constexpr size_t kMostListedWaits = 100'000;

/// Threads of one pool that waited at one place at the same time.
struct WaitGroup {
  std::vector<const SeenWait*> waits;  ///< The first to be woken comes first.
  WaitVerdict verdict = WaitVerdict::idle;
  float score = 0;
};

bool belong_together(const SeenWait& first, const SeenWait& later) {
  const Nanos shared = first.span.clipped_to(later.span).length();
  return first.place == later.place && first.verdict == later.verdict && 2 * shared > later.span.length() &&
         4 * shared > first.span.length();
}

/// Surprise counts most. Each fourfold of the time that was lost counts as a doubling of it.
void give_score(WaitGroup& group, WallInterval selected) {
  constexpr Nanos kNoticeable = 100ms;
  Nanos time{};
  float surprise = -INFINITY;
  for (const SeenWait* wait : group.waits) {
    time += wait->span.clipped_to(selected).length();
    surprise = std::max(surprise, wait->surprise);
  }
  group.verdict = group.waits.front()->verdict;
  group.score = surprise + static_cast<float>(std::log2(1 + ratio(time, kNoticeable)) / 2);
  std::ranges::stable_sort(group.waits, {}, [](const SeenWait* wait) {
    return wait->span.end - (wait->is_queue_apart ? 0ns : wait->stored.queued);
  });
}

std::vector<WaitGroup> groups_of(std::vector<const SeenWait*> waits, WallInterval selected) {
  std::ranges::sort(waits, {}, [](const SeenWait* wait) {
    return std::tuple(wait->place, wait->verdict, wait->span.start, wait->tid);
  });
  std::vector<WaitGroup> groups;
  for (const SeenWait* wait : waits) {
    if (groups.empty() || !belong_together(*groups.back().waits.front(), *wait)) groups.emplace_back();
    groups.back().waits.push_back(wait);
  }
  for (WaitGroup& group : groups) give_score(group, selected);
  std::ranges::sort(groups, {}, [](const WaitGroup& group) {
    return std::tuple(group.verdict, -group.score, group.waits.front()->span.start, group.waits.front()->tid);
  });
  return groups;
}

ListedWait listed(const SeenWait& wait, const WaitGroup& group, WallInterval selected) {
  const ThreadWait& stored = wait.stored;
  return {.thread = thread_at(*wait.origin, stored.waiter),
          .waker = stored.waker ? std::optional(thread_at(*wait.origin, *stored.waker)) : std::nullopt,
          .span = wait.span,
          .inside = wait.span.clipped_to(selected).length(),
          .queued = stored.queued,
          .weight = stored.weight,
          .usual = wait.usual,
          .rare_occasions = wait.rare_occasions,
          .cpu = stored.cpu,
          .reason = wait.reason,
          .verdict = wait.verdict,
          .is_open = stored.is_open,
          .began_earlier = stored.began_earlier,
          .was_killed = wait.was_killed,
          .group_size = group.waits.size(),
          .score = group.score};
}

/// Keeps the best groups of one window after the other.
class WaitLister {
 public:
  WaitLister(const Inquiry& inquiry, const Query& query, const WaitListRequest& request)
      : inquiry_(inquiry),
        query_(query),
        request_(request),
        may_list_idle_(query.idle_waits == IdleWaits::shown ||
                       (shows_idle_waits(inquiry.recording, query) && !request.is_of_last_moment)) {}

  void add(const WaitWindow& window, WallInterval part) {
    std::vector<const SeenWait*> waits;
    for (const SeenWait& wait : window.waits) {
      if (!is_candidate(wait, part)) continue;
      const bool is_idle = wait.verdict == WaitVerdict::idle;
      if (part.start == query_.span.start || wait.span.start >= part.start) ++(is_idle ? idle_ : others_);
      has_unusual_sleep_ =
          has_unusual_sleep_ || (wait.verdict == WaitVerdict::unusual && !is_in_queue(wait.stored.state));
      if (!is_idle || may_list_idle_) waits.push_back(&wait);
    }
    std::vector<WaitGroup> groups = groups_of(std::move(waits), query_.span);
    groups.resize(std::min(groups.size(), request_.groups));
    describe(groups, window);
    keep_best();
  }

  WaitList finish() {
    const bool lists_idle = may_list_idle_ && (query_.idle_waits == IdleWaits::shown || !has_unusual_sleep_);
    WaitList list{.idle = lists_idle ? 0 : idle_,
                  .has_only_usual = lists_idle && idle_ != 0 && query_.idle_waits != IdleWaits::shown};
    for (size_t number = 0; number < best_.size(); ++number) {
      for (ListedWait& wait : best_[number]) {
        wait.group = number;
        if (lists_idle || wait.verdict != WaitVerdict::idle) list.waits.push_back(std::move(wait));
      }
    }
    const size_t all = others_ + (lists_idle ? idle_ : 0);
    list.unlisted = all - std::min(all, list.waits.size());
    return list;
  }

 private:
  bool is_candidate(const SeenWait& wait, WallInterval part) const {
    return wait.is_selected && wait.span.overlaps(part) &&
           (!request_.is_of_last_moment || wait.span.contains(query_.span.end - 1ms)) &&
           (!request_.is_wanted || request_.is_wanted(wait));
  }

  void describe(std::span<const WaitGroup> groups, const WaitWindow& window) {
    std::vector<const SeenWait*> waits;
    std::vector<ListedWait*> entries;
    best_.reserve(best_.size() + groups.size());
    for (const WaitGroup& group : groups) {
      const size_t count =
          std::min({group.waits.size(), request_.of_each_group, kMostListedWaits - waits.size()});
      if (count == 0) break;
      std::vector<ListedWait>& own = best_.emplace_back();
      own.reserve(count);
      for (const SeenWait* wait : std::span(group.waits).first(count)) {
        waits.push_back(wait);
        entries.push_back(&own.emplace_back(listed(*wait, group, query_.span)));
      }
    }
    std::vector<std::vector<ChainLink>> chains = follow_chains(inquiry_, query_, window, waits);
    for (size_t place = 0; place < chains.size(); ++place) entries[place]->chain = std::move(chains[place]);
  }

  /// A long wait is in several windows. The last knows most of its end, and the first most of what came
  /// before.
  void keep_best() {
    std::map<Pid, std::vector<ListedWait*>> known;
    for (std::vector<ListedWait>& group : best_) {
      std::erase_if(group, [&](ListedWait& wait) {
        const std::vector<ListedWait*>& own = known[wait.thread.tid];
        const auto first = std::ranges::find_if(
            own, [&](const ListedWait* other) { return other->span.overlaps(wait.span); });
        if (first == own.end()) return false;
        ListedWait& kept = **first;
        // One that was joined from pieces begins where its window does.
        if (kept.span.start < wait.span.start) {
          wait.weight += wait.span.start - kept.span.start;
          wait.span.start = kept.span.start;
          wait.inside = wait.span.clipped_to(query_.span).length();
        }
        std::tie(wait.verdict, wait.score, wait.usual) = std::tie(kept.verdict, kept.score, kept.usual);
        kept = std::move(wait);
        return true;
      });
      for (ListedWait& wait : group) known[wait.thread.tid].push_back(&wait);
    }
    std::erase_if(best_, [](const std::vector<ListedWait>& group) { return group.empty(); });
    std::ranges::stable_sort(best_, {}, [](const std::vector<ListedWait>& group) {
      return std::pair(group.front().verdict, -group.front().score);
    });
    best_.resize(std::min(best_.size(), request_.groups));
  }

  const Inquiry& inquiry_;
  const Query& query_;
  const WaitListRequest& request_;
  bool may_list_idle_;
  std::vector<std::vector<ListedWait>> best_;
  size_t idle_ = 0;
  size_t others_ = 0;
  bool has_unusual_sleep_ = false;
};

}  // namespace

WaitList list_waits(const Inquiry& inquiry, const Query& query, const WaitListRequest& request) {
  WaitLister lister(inquiry, query, request);
  const WaitCaveats caveats =
      walk_wait_windows(inquiry, query, /*judges=*/true,
                        [&](const WaitWindow& window, WallInterval part) { lister.add(window, part); });
  WaitList list = lister.finish();
  list.caveats = caveats;
  return list;
}

}  // namespace corescope
