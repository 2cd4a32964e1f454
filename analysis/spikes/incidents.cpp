#include "analysis/spikes/incidents.h"

#include <map>
#include <numeric>
#include <set>

#include "analysis/spikes/programs.h"
#include "analysis/spikes/surprise.h"

namespace corescope {
namespace {

/// A backlog is worked off within this time of the stall that left it.
constexpr Nanos kAftermath = 400ms;

template <class Thread>
bool is_same_program(const Spike& spike, const Thread& other) {
  return !spike.process.empty() && spike.pattern != SpikePattern::stall &&
         (spike.pid == other.pid || (!spike.traits.is_one_process && spike.cgroup == other.cgroup &&
                                     without_digits(spike.process) == without_digits(other.process)));
}

double covered_part(const Spike& spike, const Spike& by) {
  return ratio(std::max(0ns, spike.span.clipped_to(by.span).length()), std::max(1ns, spike.span.length()));
}

bool holds_up(const Spike& one, const Spike& other) {
  return std::ranges::any_of(one.held_up, [&](const HeldUp& victim) {
    return is_same_program(other, victim.thread) && victim.reason == other.reason;
  });
}

/// Of a process's own threads. A collector or an interpreter's lock stops them all, and any thread may hold a
/// lock. A disk or another server is slow whatever they run.
bool waits_for_own_work(const Spike& spike, const Spike& work) {
  const bool is_holder =
      spike.waker && (spike.waker->tid == work.tid ||
                      std::ranges::count(work.members, spike.waker->tid, &NamedThread::tid) != 0);
  const bool stops_all = work.mechanism != Mechanism::none || work.traits.is_of_language;
  return is_holder || spike.traits.is_lull || spike.is_in_queue() || spike.reason == WaitReason::sleep ||
         spike.reason == WaitReason::unknown || (spike.reason == WaitReason::lock && stops_all);
}

/// The server that it waits for is no client of it, though that waits for its next request.
bool serves_clients(const Spike& spike, const Spike& server) {
  return std::ranges::any_of(spike.held_up, [&](const HeldUp& victim) {
    return victim.reason == WaitReason::network && victim.thread.pid != server.pid;
  });
}

/// A runtime parks the threads for which it has no work, in none of the program's code. That says less than
/// the wait of the thread that holds the work up.
bool is_parked_for(const Spike& waiter, const Spike& holder) {
  return waiter.pid == holder.pid && waiter.reason == WaitReason::lock && !waiter.traits.is_own_code &&
         holder.traits.is_own_code && waiter.waker && waiter.waker->tid == holder.tid;
}

/// A thread may sleep or hold a lock for as long as it likes, until a service needs it. What went wrong is
/// then that service's wait, which names both of them.
bool tells_of_its_holder(const Spike& waiter, const Spike& holder) {
  if (waiter.traits.is_lull || !waiter.may_be_cause || !waiter.waker) return false;
  if (waiter.reason == WaitReason::lock)
    return waiter.waker->tid == holder.tid && holder.reason != WaitReason::lock &&
           !is_parked_for(waiter, holder);
  return waiter.waker->pid == holder.pid && waiter.pid != holder.pid &&
         (holder.reason == WaitReason::sleep || holder.reason == WaitReason::child) &&
         (waiter.reason == WaitReason::pipe || serves_clients(waiter, holder));
}

/// Its waker is of that spike's program, or was itself held up by that spike.
bool is_behind(const Spike& spike, const Spike& cause) {
  if (!spike.waker || spike.waker->pid <= 0) return false;
  return is_same_program(cause, *spike.waker) ||
         std::ranges::any_of(cause.held_up, [&](const HeldUp& victim) {
           return victim.thread.pid == spike.waker->pid &&
                  victim.seconds >= to_seconds(spike.span.length()) / 3;
         });
}

/// True if `spike` would not have happened without `cause`.
bool follows_from(const Spike& spike, const Spike& cause) {
  if (cause.pattern == SpikePattern::stall)
    return covered_part(spike, cause) >= 0.5 && std::ranges::binary_search(cause.cpus, spike.cpu);
  if (spike.pattern != SpikePattern::quiet) {
    const bool is_backlog =
        spike.is_of_load() && !spike.traits.is_new_code && spike.span.start > cause.span.end - kAftermath &&
        spike.span.start < cause.span.end + kAftermath && spike.span.start > cause.span.start;
    return is_backlog && (is_same_program(spike, cause) || holds_up(cause, spike));
  }
  if (covered_part(spike, cause) < 0.5) return false;
  if (!cause.is_waiting() && spike.pid == cause.pid) return waits_for_own_work(spike, cause);
  if (!cause.is_waiting())
    return is_behind(spike, cause) || holds_up(cause, spike) ||
           (spike.traits.is_lull && is_same_program(spike, cause));
  if (cause.traits.is_lull)
    return is_behind(spike, cause) && spike.traits.is_lull && spike.span.end > cause.span.end;
  if (cause.is_in_queue()) return !is_same_program(spike, cause) && is_behind(spike, cause);
  if (tells_of_its_holder(cause, spike) || is_parked_for(spike, cause)) return true;
  if (tells_of_its_holder(spike, cause) || (spike.reason == WaitReason::lock && !spike.traits.is_lull))
    return false;
  if (is_same_program(spike, cause)) return spike.traits.is_lull;
  return is_behind(spike, cause) || holds_up(cause, spike);
}

/// One program does one thing at a time, and a client's load rises with its server's.
bool go_together(const Spike& one, const Spike& other) {
  const auto [less, more] = std::minmax({covered_part(one, other), covered_part(other, one)});
  if (is_same_program(one, other)) return more >= 0.5 && less >= 0.1;
  return less >= 0.8 && one.may_be_cause && other.may_be_cause;
}

struct Incident {
  std::vector<size_t> members;  ///< The root first.
  bool is_unusual = false;
  double score = 0;
};

class IncidentFinder {
 public:
  explicit IncidentFinder(std::span<const Spike> spikes)
      : spikes_(spikes), leaders_(spikes.size()), has_cause_(spikes.size()) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
    std::vector<size_t> by_start = leaders_;
    std::ranges::stable_sort(by_start, {}, [&](size_t place) { return spikes[place].span.start; });
    std::vector<size_t> open;
    for (const size_t place : by_start) {
      if (!spikes[place].may_be_cause && !spikes[place].is_waiting()) continue;
      std::erase_if(
          open, [&](size_t other) { return spikes[other].span.end + kAftermath < spikes[place].span.start; });
      for (const size_t other : open) relate(place, other);
      open.push_back(place);
    }
  }

  bool has_cause(size_t place) const { return has_cause_[place]; }

  std::vector<Incident> incidents() {
    std::map<size_t, Incident> by_leader;
    for (size_t place = 0; place < spikes_.size(); ++place) {
      if (!spikes_[place].may_be_cause && !has_cause_[place]) continue;
      Incident& incident = by_leader[leader_of(place)];
      incident.members.push_back(place);
      incident.is_unusual |= spikes_[place].is_unusual;
      incident.score += spikes_[place].score;
    }
    std::vector<Incident> found;
    for (auto& [leader, incident] : by_leader) {
      std::ranges::stable_sort(incident.members, {}, [this](size_t place) {
        const Spike& spike = spikes_[place];
        return std::tuple(!spike.may_be_cause, spike.traits.is_lull || spike.is_in_queue(),
                          bool{has_cause_[place]}, -spike.score);
      });
      found.push_back(std::move(incident));
    }
    std::ranges::stable_sort(found, {},
                             [](const Incident& one) { return std::pair(!one.is_unusual, -one.score); });
    return found;
  }

 private:
  size_t leader_of(size_t place) {
    while (leaders_[place] != place) place = leaders_[place] = leaders_[leaders_[place]];
    return place;
  }

  void relate(size_t one, size_t other) {
    bool are_related =
        spikes_[one].may_be_cause && spikes_[other].may_be_cause && go_together(spikes_[one], spikes_[other]);
    for (const auto& [later, cause] : {std::pair{one, other}, {other, one}}) {
      if (!spikes_[cause].may_be_cause || !follows_from(spikes_[later], spikes_[cause])) continue;
      // A spike that is no news by itself must not tie two incidents together.
      if (!spikes_[later].may_be_cause && has_cause_[later]) return;
      are_related = has_cause_[later] = true;
    }
    if (are_related) leaders_[leader_of(one)] = leader_of(other);
  }

  std::span<const Spike> spikes_;
  std::vector<size_t> leaders_;
  std::vector<bool> has_cause_;
};

/// Of the waits that follow from an incident, those say more of it that are at its lock, or are of its
/// holder, or of a server with clients of its own, or of a crowd that is stuck where it never is. One of each
/// program is enough.
bool deserves_a_row(const Spike& spike, std::span<const Spike> rows) {
  if (!spike.may_be_cause) return false;
  if (spike.pattern != SpikePattern::quiet) return true;
  const Spike& root = rows.front();
  const bool is_told = std::ranges::any_of(rows.subspan(1), [&](const Spike& row) {
    return row.pattern == SpikePattern::quiet && is_same_program(spike, row);
  });
  if (is_told || spike.traits.is_lull || spike.is_in_queue()) return false;
  return spike.reason == WaitReason::lock || (root.waker && root.waker->tid == spike.tid) ||
         (!is_same_program(spike, root) &&
          (serves_clients(spike, root) || (spike.threads >= 3 && spike.usual < 0.005)));
}

void add_victim(Spike& root, const Spike& victim) {
  const auto known = std::ranges::find_if(
      root.held_up, [&](const HeldUp& one) { return is_same_program(victim, one.thread); });
  if (known != root.held_up.end() || is_same_program(victim, root)) return;
  root.held_up.push_back({victim.thread(), victim.reason, victim.seconds});
}

}  // namespace

void rank_as_incidents(std::vector<Spike>& spikes) {
  std::ranges::stable_sort(spikes, {}, [](const Spike& spike) {
    return std::tuple(spike.is_constant, -spike.score, spike.span.start, spike.cpu);
  });
  std::vector<Spike> ranked;
  ranked.reserve(spikes.size());
  std::vector<bool> is_placed(spikes.size());
  size_t number = 0;
  IncidentFinder finder(spikes);
  for (const Incident& incident : finder.incidents()) {
    const size_t root = ranked.size();
    for (const size_t place : incident.members) {
      Spike& spike = spikes[place];
      is_placed[place] = true;
      spike.incident = number;
      spike.follows_another = finder.has_cause(place);
      if (root == ranked.size()) {
        spike.is_unusual = incident.is_unusual;
      } else if (finder.has_cause(place) && !deserves_a_row(spike, std::span(ranked).subspan(root))) {
        if (spike.pattern == SpikePattern::quiet) add_victim(ranked[root], spike);
        continue;
      }
      ranked.push_back(std::move(spike));
    }
    ++number;
  }
  std::set<std::string> habits;
  for (const bool takes_repeats : {false, true}) {
    for (size_t place = 0; place < spikes.size(); ++place) {
      if (is_placed[place] ||
          (!takes_repeats && (spikes[place].is_constant || !habits.insert(habit_of(spikes[place])).second)))
        continue;
      is_placed[place] = true;
      ranked.push_back(std::move(spikes[place]));
    }
  }
  spikes = std::move(ranked);
}

}  // namespace corescope
