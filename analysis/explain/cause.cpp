#include "analysis/explain/cause.h"

#include "analysis/query/sample_filter.h"

namespace corescope {
namespace {

/// A spike names one thread of those that took part, and one of each program that it held up.
bool takes_part(const Query& query, const Spike& spike) {
  const bool is_holder = spike.waker && spike.waker->pid > 0 && spike.reason == WaitReason::lock &&
                         selects_thread(query, spike.waker->thread());
  return is_holder || selects_thread(query, spike.thread()) ||
         std::ranges::any_of(spike.members,
                             [&](const NamedThread& thread) { return selects_thread(query, thread); });
}

std::optional<HeldUp> victim_of(const Query& query, const Spike& spike) {
  const auto victim = std::ranges::find_if(
      spike.held_up, [&](const HeldUp& one) { return selects_thread(query, one.thread); });
  return victim == spike.held_up.end() ? std::nullopt : std::optional(*victim);
}

/// The time that the selected threads lost to it, or spent in it. 0 if it is no cause for them.
double cost_for(const Query& query, const Spike& spike) {
  if (!is_within(spike, query.span) ||
      std::ranges::none_of(spike.cpus, [&](CpuId cpu) { return query.has_cpu(cpu); }))
    return 0;
  const double inside = ratio(spike.span.clipped_to(query.span).length(), spike.span.length());
  if (!takes_part(query, spike))
    return spike.incident ? inside * victim_of(query, spike).value_or(HeldUp()).seconds : 0;
  // A service was slow if it stalled or was kept from its CPU, however often that happens to it.
  const bool has_stalled = spike.traits.is_resident && spike.traits.is_new_code && !spike.traits.is_routine &&
                           !spike.is_constant && spike.seconds >= 0.2;
  const bool was_crowded = spike.is_in_queue() && spike.share >= 0.25;
  if (spike.incident) return inside * std::max(spike.seconds, 1e-6);
  const bool is_much_of_it = 20 * spike.span.length() >= query.span.length();
  return query.chooses_threads() && is_much_of_it && (has_stalled || was_crowded)
             ? inside * spike.seconds / 10
             : 0;
}

}  // namespace

bool is_within(const Spike& spike, WallInterval selection) {
  return spike.span.overlaps(selection) &&
         spike.span.clipped_to(selection).length() >= std::min(spike.span.length(), selection.length()) / 5;
}

std::optional<Cause> cause_among(std::span<const Spike> survey, const Query& query) {
  const auto cost = [&query](const Spike& spike) { return cost_for(query, spike); };
  const auto found = query.chooses_threads()
                         ? std::ranges::max_element(survey, {}, cost)
                         : std::ranges::find_if(survey, [&](const Spike& spike) { return cost(spike) > 0; });
  if (found == survey.end() || cost(*found) == 0) return std::nullopt;
  if (!found->incident) return Cause{*found};
  auto root = std::ranges::find(survey, found->incident, &Spike::incident);
  const auto all = std::ranges::subrange(root, std::find_if(root, survey.end(), [&](const Spike& other) {
                                           return other.incident != found->incident;
                                         }));
  std::optional<HeldUp> victim;
  if (!takes_part(query, *root)) {
    victim = victim_of(query, *root);
    if (!victim && found->follows_another && takes_part(query, *found))
      victim = {found->thread(), found->reason, found->pattern == SpikePattern::quiet ? found->seconds : 0};
    // What only began and ended with the root is not its doing.
    if (!victim && !found->follows_another) root = found;
    if (!victim && !takes_part(query, *root)) victim = victim_of(query, *found);
  }
  Cause cause{*root, {}, victim};
  for (const Spike& other : all) {
    if (&other != &*root) cause.related.push_back(other);
  }
  return cause;
}

void follow_waits(const Inquiry& inquiry, const Query& query, Cause& cause) {
  const Spike& spike = cause.spike;
  if (spike.pattern != SpikePattern::quiet || spike.is_in_queue() || !spike.waker || spike.waker->tid <= 0)
    return;
  const WaitList list =
      list_waits(inquiry, {.span = spike.span, .event = query.event, .idle_waits = IdleWaits::shown},
                 {.groups = 1, .of_each_group = 1, .is_wanted = [&spike](const SeenWait& wait) {
                    return wait.waker_tid == spike.waker->tid && wait.reason == spike.reason &&
                           3 * wait.span.clipped_to(spike.span).length() > spike.span.length();
                  }});
  if (!list.waits.empty()) cause.wait = list.waits.front();
}

}  // namespace corescope
