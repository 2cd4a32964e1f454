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
           return spike.span.start >= run.span.start - kHookSlack &&
                  spike.span.end <= run.span.end + kHookSlack;
         });
}

std::vector<Cause> notable_incidents(std::span<const Spike> spikes, std::span<const HookRun> hooks) {
  std::vector<Cause> incidents;
  for (auto first = spikes.begin(); first != spikes.end() && first->incident;) {
    const auto end = std::find_if(first, spikes.end(),
                                  [&](const Spike& other) { return other.incident != first->incident; });
    const std::span members(std::exchange(first, end), end);
    const bool is_led_by_us = is_own_work(members.front(), hooks);
    // What only began and ended with our own work is not its doing.
    const auto root = std::ranges::find_if(members, [&](const Spike& spike) {
      return spike.may_be_cause && !is_own_work(spike, hooks) && !(is_led_by_us && spike.follows_another);
    });
    if (root == members.end() || (!root->is_unusual && root->occasions > kMostNotableOccasions)) continue;
    Cause& incident = incidents.emplace_back(Cause{*root});
    std::ranges::copy_if(members, std::back_inserter(incident.related),
                         [&](const Spike& other) { return &other != &*root && !is_own_work(other, hooks); });
  }
  return incidents;
}

}  // namespace corescope
