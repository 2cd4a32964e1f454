#include <future>

#include "analysis/views/stack_merger.h"
#include "fleet/questions/key_choice.h"
#include "fleet/questions/profile_sources.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

/// Names take thirty times the room of sums, so only those of the heaviest stacks are fetched.
constexpr size_t kMostNamedStacks = 250'000;

using StackValues = absl::flat_hash_map<uint64_t, FlameValue>;

KeySet heaviest_stacks(const StackValues& values) {
  std::vector<std::pair<uint64_t, uint64_t>> by_weight;
  by_weight.reserve(values.size());
  for (const auto& [stack, value] : values) by_weight.emplace_back(value.weight, stack);
  if (by_weight.size() > kMostNamedStacks) {
    std::ranges::nth_element(by_weight, by_weight.begin() + kMostNamedStacks, std::greater());
    by_weight.resize(kMostNamedStacks);
  }
  KeySet keys;
  for (const auto& [weight, stack] : by_weight) keys.insert(stack);
  return keys;
}

/// The segments whose rollups count.
struct RolledTime {
  size_t hosts = 0;
  Nanos thinned{};
  bool is_rounded = false;
  std::vector<std::pair<const SegmentRow*, double>> seconds;
};

RolledTime rolled_time(const Census& census, ThreadState state) {
  RolledTime time;
  const WallInterval span = census.slice.span;
  for (const CountedHost& host : census.hosts) {
    const size_t before = time.seconds.size();
    for (const SegmentRow& segment : host.segments) {
      time.is_rounded |= segment.span().clipped_to(span) != segment.span();
      const Nanos sampled = state == ThreadState::running ? segment.sampled : segment.with_waits;
      if (!segment.is_centred_in(span) || sampled == 0ns) continue;
      time.seconds.emplace_back(&segment, to_seconds(sampled));
      time.thinned = std::min(
          kMaxTime,
          time.thinned + (state == ThreadState::running ? segment.thinned_running : segment.thinned_waiting));
    }
    time.hosts += time.seconds.size() > before ? 1 : 0;
  }
  return time;
}

/// As in a profile, a wait counts for the innermost function that is neither the kernel's nor the C
/// library's.
const FlameName& name_with_own_time(const StackNames& names, std::span<const uint64_t> frames,
                                    ThreadState state) {
  for (size_t place = frames.size(); state == ThreadState::waiting && place-- > 0;) {
    if (is_programs_own(names.name(frames[place]))) return names.name(frames[place]);
  }
  return names.name(frames.back());
}

TimeParts parts_of_sums(std::span<const KeyedSum> sums, const StackNames& names, const RolledTime& time,
                        Parting parting, ThreadState state) {
  TimeParts parts;
  std::map<uint64_t, double> seconds;
  for (const auto& [segment, own] : time.seconds) seconds[part_of(parting, *segment)] += own;
  absl::flat_hash_map<uint64_t, size_t> places;
  for (const auto& [part, own] : seconds) {
    places[part] = parts.seconds.size();
    parts.seconds.push_back(own);
  }
  for (const KeyedSum& sum : sums) {
    const auto place = places.find(sum.group);
    if (place == places.end()) continue;
    const std::span<const uint64_t> frames = names.frames(sum.key);
    const auto add = [&](auto& table, const FlameName& name) {
      table.try_emplace(name.text, places.size()).first->second[place->second] +=
          static_cast<double>(sum.value.weight);
    };
    add(parts.threads, names.name(frames.front()));
    add(parts.functions, name_with_own_time(names, frames, state));
  }
  return parts;
}

StackTree tree_of_values(const StackValues& values, const KeySet& named, const StackNames& names) {
  StackMerger merger;
  absl::flat_hash_map<uint64_t, uint32_t> numbers;
  numbers.reserve(names.names.size());
  for (const auto& [stack, value] : values) {
    uint32_t node = 0;
    if (!named.contains(stack)) {
      merger.add_self(merger.child(0, merger.name_id({"[rare stacks]", "", FrameRole::note})), value);
      continue;
    }
    for (const uint64_t frame : names.frames(stack)) {
      const auto [number, is_new] = numbers.try_emplace(frame);
      if (is_new) number->second = merger.name_id(names.name(frame));
      node = merger.child(node, number->second);
    }
    merger.add_self(node, value);
  }
  return merger.tree();
}

void add_actors(std::span<const KeyedSum> sums, std::span<const Actor> actors, const RolledTime& time,
                FleetProfile& result) {
  absl::flat_hash_map<uint64_t, NamedThread> threads;
  for (const Actor& actor : actors) threads[actor.actor] = actor.thread();
  absl::flat_hash_map<uint64_t, HostShare> hosts;
  for (const auto& [segment, seconds] : time.seconds) hosts[key_of_host(segment->host)].host = segment->host;
  for (const KeyedSum& sum : sums) {
    const auto host = hosts.find(sum.group);
    if (host == hosts.end() || (sum.value.samples == 0 && sum.value.weight == 0)) continue;
    host->second.value += sum.value;
    const NamedThread& thread = threads[sum.key];
    result.profile.threads.push_back({.name = thread.comm.empty() ? "[unknown]" : thread.comm,
                                      .cgroup = thread.cgroup,
                                      .value = sum.value,
                                      .process = thread.process,
                                      .workload = thread.workload,
                                      .host = printable(host->second.host)});
  }
  for (auto& [key, share] : hosts) result.hosts.push_back(std::move(share));
}

std::vector<Note> rollup_notes(const Census& census, const RolledTime& time, const Query& query,
                               uint64_t all_weight) {
  std::vector<Note> notes;
  if (time.is_rounded)
    notes.emplace_back(
        "this is from rollups, in which a segment counts whole if its middle is in the selected time",
        Remedy::select_fewer_hosts);
  if (time.thinned > 0ns) {
    const bool knows_share = !query.filters_threads();
    notes.emplace_back(fmt::format(
        "this is from rollups, in which rare stacks{} were drawn by lot, so narrow frames are estimates",
        knows_share ? fmt::format(" with {:.0f}% of the time",
                                  std::max(1.0, percent_of(time.thinned.count(), all_weight)))
                    : ""));
  }
  const auto with_segments = static_cast<size_t>(
      std::ranges::count_if(census.hosts, [](const CountedHost& host) { return !host.segments.empty(); }));
  if (with_segments > time.hosts) {
    notes.emplace_back(fmt::format("the rollups have no {} of {} in that time",
                                   query.wants_waits() ? "waits" : "samples",
                                   counted(with_segments - time.hosts, "host")));
  }
  return notes;
}

}  // namespace

bool can_use_rollups(const Query& query) {
  const bool has_idle_aside = query.idle_waits == IdleWaits::aside ||
                              (query.idle_waits == IdleWaits::automatic && !query.chooses_threads());
  return query.cpus.empty() && query.pids.empty() && query.tids.empty() && query.hidden_pids.empty() &&
         query.kinds == kBusyKinds && query.event.empty() && !query.shows_interpreter &&
         (query.state == ThreadState::running || (query.state == ThreadState::waiting && has_idle_aside &&
                                                  query.reasons.empty() && !query.shows_wakers));
}

FleetProfile profile_from_rollups(FleetStore& store, const Census& census, const Query& query,
                                  bool with_parts) {
  const Slice& slice = census.slice;
  const RolledTime time = rolled_time(census, query.state);
  FleetProfile result{.is_from_rollups = true, .are_parts_of_hosts = time.hosts >= kFewestHostsForSpread};
  for (const auto& [segment, seconds] : time.seconds) result.seconds += seconds;
  // A comparison lists no threads, and so needs their names only to choose among them.
  const auto actors =
      std::async(std::launch::async, [&] {
        return with_parts && !query.filters_threads() ? std::vector<Actor>() : store.actors(slice);
      }).share();
  SumChoice choice{.state = query.state, .wants_actors = !with_parts && !query.filters_stacks()};
  if (query.filters_threads()) choice.actors = chosen_actors(actors.get(), query);
  if (with_parts)
    choice.parting = !result.are_parts_of_hosts
                         ? Parting::by_segment
                         : (time.hosts <= kMostFleetParts ? Parting::by_host : Parting::by_host_group);
  RollupSums sums = store.sums(slice, choice);

  StackValues values;
  uint64_t all_weight = 0;
  for (const KeyedSum& sum : sums.stacks) {
    values[sum.key] += sum.value;
    all_weight += sum.value.weight;
  }
  KeySet named = heaviest_stacks(values);
  const StackNames names = store.names(slice, named);
  result.notes = rollup_notes(census, time, query, all_weight);
  if (named.size() < values.size()) {
    result.notes.emplace_back(
        fmt::format("only the heaviest {} stacks are named, and the other {} are {}",
                    format_count(named.size()), format_count(values.size() - named.size()),
                    query.filters_stacks() ? "left out" : "under [rare stacks]"),
        Remedy::select_fewer_hosts);
  }
  if (query.filters_stacks()) {
    named = chosen_stacks(named, names, query);
    absl::erase_if(values, [&named](const auto& entry) { return !named.contains(entry.first); });
    std::erase_if(sums.stacks, [&named](const KeyedSum& sum) { return !named.contains(sum.key); });
    if (!with_parts)
      sums.actors =
          store
              .sums(slice,
                    {.state = query.state, .actors = choice.actors, .stacks = named, .wants_stacks = false})
              .actors;
  }
  result.profile = profile_of(tree_of_values(values, named, names), query.state, true);
  result.profile.weights_differ = true;
  add_actors(sums.actors, actors.get(), time, result);
  if (with_parts) result.parts = parts_of_sums(sums.stacks, names, time, choice.parting, query.state);
  return result;
}

}  // namespace corescope
