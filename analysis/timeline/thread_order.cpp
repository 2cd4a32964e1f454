#include "analysis/timeline/thread_order.h"

#include <absl/container/flat_hash_set.h>

#include <ranges>

namespace corescope {

std::vector<CastMember> cast_of(const Cause& cause) {
  constexpr size_t kMostOfOnePart = 2;
  std::vector<CastMember> cast;
  const auto add = [&cast](const NamedThread& thread, IncidentPart part) {
    const bool is_there =
        std::ranges::any_of(cast, [&](const CastMember& one) { return one.thread.tid == thread.tid; });
    if (thread.tid > 0 && !is_there) cast.push_back({thread, part});
  };
  const Spike& spike = cause.spike;
  const IncidentPart own = spike.pattern == SpikePattern::quiet ? IncidentPart::stuck : IncidentPart::cause;
  add(spike.thread(), own);
  if (spike.waker) add(spike.waker->thread(), IncidentPart::blocker);
  for (const NamedThread& member : spike.members | std::views::take(kMostOfOnePart - 1)) add(member, own);
  if (cause.victim) add(cause.victim->thread, IncidentPart::held_up);
  for (const HeldUp& held : spike.held_up | std::views::take(kMostOfOnePart))
    add(held.thread, IncidentPart::held_up);
  return cast;
}

std::vector<ContainerThreads> grouped(std::span<const NamedThread* const> threads) {
  std::vector<ContainerThreads> containers;
  absl::flat_hash_set<TrackId> seen;
  absl::flat_hash_map<std::string_view, size_t> container_places;
  /// By the track of the process's main thread: the places of its container and of itself.
  absl::flat_hash_map<TrackId, std::pair<size_t, size_t>> process_places;
  for (const NamedThread* thread : threads) {
    if (!seen.insert(track_of(*thread)).second) continue;
    const TrackId process =
        thread->pid < 0 ? track_of(*thread) : track_of(NamedThread{thread->pid, thread->pid});
    const auto [place, is_new] = process_places.try_emplace(process);
    if (is_new) {
      // The root cgroup is no container, and neither is an unknown one.
      const std::string_view cgroup = thread->cgroup == "/" ? std::string_view() : thread->cgroup;
      const size_t container = container_places.try_emplace(cgroup, containers.size()).first->second;
      containers.resize(container_places.size());
      place->second = {container, containers[container].processes.size()};
      containers[container].processes.emplace_back();
    }
    containers[place->second.first].processes[place->second.second].threads.push_back(*thread);
  }
  return containers;
}

}  // namespace corescope
