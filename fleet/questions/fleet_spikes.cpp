#include "fleet/questions/fleet_spikes.h"

#include <future>

#include "fleet/questions/key_choice.h"

namespace corescope {

FleetSpikes find_fleet_spikes(FleetStore& store, const Slice& slice, const FleetQuery& query, size_t count) {
  SpikeChoice choice{.stack = query.stack, .cpus = query.filter.cpus};
  if (query.filter.filters_threads())
    choice.actors = chosen_actors(store.actors(with_overhang(slice)), query.filter);
  if (query.filter.filters_stacks()) {
    const KeySet stacks = store.whole_stacks_of_spikes(slice);
    choice.whole_stacks = chosen_stacks(stacks, store.names(slice, stacks), query.filter);
  }
  auto stacks = std::async(std::launch::async, [&] { return store.spiking_stacks(slice, choice); });
  FleetSpikes found;
  KeySet listed;
  for (HostSpike& spike : store.spikes(slice, choice, count)) {
    if (spike.whole_stack != 0) listed.insert(spike.whole_stack);
    found.spikes.push_back({std::move(spike)});
  }
  const StackNames names = store.names(slice, listed);
  for (FleetSpike& spike : found.spikes) {
    if (spike.whole_stack == 0) continue;
    for (const uint64_t frame : names.frames(spike.whole_stack)) {
      if (const FlameName& name = names.name(frame); name.role != FrameRole::thread)
        spike.frames.push_back(name.text);
    }
  }
  found.stacks = stacks.get();
  for (const SpikingStack& stack : found.stacks) found.total += stack.spikes;
  std::erase_if(found.stacks, [](const SpikingStack& stack) { return stack.stack == 0; });
  std::ranges::sort(found.stacks, {}, [](const SpikingStack& stack) {
    return std::tuple(stack.rank, ~stack.hosts, -stack.score, stack.stack);
  });
  return found;
}

std::optional<SpikingStack> spikes_of_stack(FleetStore& store, const Slice& slice, uint64_t stack) {
  const std::vector<SpikingStack> found = store.spiking_stacks(slice, {.stack = stack});
  return found.empty() ? std::nullopt : std::optional(found.front());
}

std::vector<HostSpike> notable_spikes(FleetStore& store, const Slice& slice) {
  // A host has a few in an hour, and a census is of at most `kMostHostHours`.
  constexpr size_t kMostNotable = 40 * kMostHostHours;
  return store.spikes(slice, {.lowest_rank = kLeadsReturningStall}, kMostNotable);
}

}  // namespace corescope
