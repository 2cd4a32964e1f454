#include "analysis/explain/cause.h"

#include "analysis/query/sample_filter.h"

namespace corescope {
namespace {

template <class Thread>
bool selects_thread(const Query& query, const Thread& thread) {
  const auto allows = [](const auto& wanted, const auto& test) {
    return wanted.empty() || std::ranges::any_of(wanted, test);
  };
  return allows(query.pids, [&](Pid pid) { return pid == thread.pid; }) &&
         allows(query.tids, [&](Pid tid) { return tid == thread.tid; }) &&
         allows(query.cgroups, [&](const std::string& one) { return selects_cgroup(one, thread.cgroup); }) &&
         allows(query.comms, [&](const std::string& one) {
           return selects_comm(one, thread.comm) || selects_comm(one, thread.process);
         });
}

/// A spike names one thread of those that took part, and one of each program that it held up.
bool takes_part(const Query& query, const Spike& spike) {
  return selects_thread(query, spike) || std::ranges::any_of(spike.members, [&](const NamedThread& thread) {
           return selects_thread(query, thread);
         });
}

std::optional<HeldUp> victim_of(const Query& query, const Spike& spike) {
  const auto victim = std::ranges::find_if(
      spike.held_up, [&](const HeldUp& one) { return selects_thread(query, one.thread); });
  return victim == spike.held_up.end() ? std::nullopt : std::optional(*victim);
}

bool is_selected(const Query& query, const Spike& spike) {
  return is_within(spike, query.span) &&
         std::ranges::any_of(spike.cpus, [&](CpuId cpu) { return query.has_cpu(cpu); }) &&
         (takes_part(query, spike) || victim_of(query, spike));
}

}  // namespace

bool is_within(const Spike& spike, WallInterval selection) {
  return spike.span.overlaps(selection) &&
         spike.span.clipped_to(selection).length() >= std::min(spike.span.length(), selection.length()) / 5;
}

std::optional<Cause> cause_among(std::span<const Spike> survey, const Query& query) {
  const auto found = std::ranges::find_if(survey, [&](const Spike& spike) {
    // A service that was kept from its CPU was slow, however often that happens to it.
    const bool was_crowded = query.filters_threads() && spike.is_in_queue() && spike.share >= 0.25;
    return (spike.incident || was_crowded) && is_selected(query, spike);
  });
  if (found == survey.end()) return std::nullopt;
  if (!found->incident) return Cause{*found};
  const auto root = std::ranges::find(survey, found->incident, &Spike::incident);
  Cause cause{*root};
  for (auto other = root + 1; other != survey.end() && other->incident == root->incident; ++other)
    cause.related.push_back(*other);
  if (!takes_part(query, *root)) {
    cause.victim = victim_of(query, *root);
    if (!cause.victim && found->pattern == SpikePattern::quiet)
      cause.victim = {{found->pid, found->tid, found->comm, found->process, found->cgroup},
                      found->reason,
                      found->seconds};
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
