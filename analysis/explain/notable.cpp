#include "analysis/explain/notable.h"

#include <algorithm>

namespace corescope {
namespace {

/// A service's stall is news the second and third time too, though no longer unusual.
constexpr size_t kMostNotableOccasions = 3;
/// A hook's start and end are known about this well on the recording's timeline.
constexpr Nanos kHookSlack = 300ms;

bool is_own_thread(const ThreadPortrait& thread, WallInterval span, std::span<const HookRun> hooks) {
  return thread.process.starts_with("corescope") || std::ranges::any_of(hooks, [&](const HookRun& run) {
           return span.overlaps({run.span.start - kHookSlack, run.span.end + kHookSlack}) &&
                  std::ranges::count(run.pids, thread.pid) != 0;
         });
}

}  // namespace

bool has_enough_history(const Recording& recording, WallInterval span) {
  Nanos recorded{};
  for (const Segment& segment : recording.segments())
    recorded += std::max(0ns, segment.span.clipped_to(span).length());
  return recorded >= kLeastHistory;
}

bool is_own_work(const Spike& spike, std::span<const HookRun> hooks) {
  // What a stall finds running is chance.
  if (spike.pattern == SpikePattern::stall) return false;
  if (is_own_thread(spike, spike.span, hooks)) return true;
  if (spike.is_in_queue() && spike.waker && is_own_thread(*spike.waker, spike.span, hooks)) return true;
  // Those of a script are gone before their numbers can be noted. Another's storm outlasts the hook.
  return spike.mechanism == Mechanism::short_processes && std::ranges::any_of(hooks, [&](const HookRun& run) {
           return (spike.cgroup.empty() || spike.cgroup.ends_with(run.cgroup)) &&
                  spike.span.start >= run.span.start - kHookSlack &&
                  spike.span.end <= run.span.end + kHookSlack;
         });
}

namespace {

/// A program that runs rare code for a moment, at its usual load, is worth a row and no call.
bool is_harmless(const Spike& spike) {
  return spike.pattern == SpikePattern::stack_change && is_brief(spike) && spike.held_up.empty();
}

void add_notable_among(std::span<const Spike> members, std::span<const HookRun> hooks,
                       std::vector<Cause>& incidents) {
  const bool is_led_by_us = is_own_work(members.front(), hooks);
  const auto first = std::ssize(incidents);
  for (const Spike& spike : members) {
    // What only began and ended with our own work is not its doing.
    if (is_own_work(spike, hooks) || (is_led_by_us && spike.follows_another)) continue;
    const bool is_notable = spike.may_be_cause && !is_harmless(spike) &&
                            (spike.is_unusual || spike.occasions <= kMostNotableOccasions);
    const auto leader = std::find_if(incidents.begin() + first, incidents.end(), [&](const Cause& incident) {
      return !is_notable || spike.follows_another || spike.process == incident.spike.process ||
             begin_together(spike.span, incident.spike.span);
    });
    if (leader != incidents.end()) {
      leader->related.push_back(spike);
    } else if (is_notable && (&spike == &members.front() || !spike.follows_another)) {
      incidents.push_back({spike});
    }
  }
}

}  // namespace

std::vector<Cause> notable_incidents(std::span<const Spike> spikes, std::span<const HookRun> hooks) {
  std::vector<Cause> incidents;
  for (auto first = spikes.begin(); first != spikes.end() && first->incident;) {
    const auto end = std::find_if(first, spikes.end(),
                                  [&](const Spike& other) { return other.incident != first->incident; });
    const std::span members(std::exchange(first, end), end);
    add_notable_among(members, hooks, incidents);
  }
  return incidents;
}

}  // namespace corescope
