#include "analysis/spikes/portraits.h"

#include <map>
#include <set>

#include "analysis/recording/code_owners.h"
#include "analysis/spikes/mechanisms.h"
#include "analysis/spikes/telling_frame.h"
#include "formats/text/printable.h"

namespace corescope {
namespace {

/// With so many usual samples, a function that has a third of the usual time is missed once in fifty.
constexpr size_t kFewestUsualTicks = 10;
constexpr size_t kEnoughUsualTicks = 1500;
/// A spike's edges are not exact, so the time next to it is not usual either.
constexpr size_t kTroubleMargin = 20;

constexpr size_t kMostMembers = 32;

using Weights = std::map<uint32_t, double>;

uint32_t heaviest(const Weights& weights) {
  return weights.empty() ? 0 : std::ranges::max_element(weights, {}, &Weights::value_type::second)->first;
}

}  // namespace

Portraitist::Portraitist(const Roster& roster, std::span<const Suspect> suspects)
    : roster_(roster),
      names_(roster.table().names()),
      troubled_(roster.programs().size()),
      last_walk_(names_.functions()) {
  for (const Suspect& suspect : suspects) {
    // What lasts for most of the time is the usual of what changes within it.
    const Spike& spike = suspect.spike;
    const bool is_only_idle = spike.is_in_queue() || (spike.is_waiting() && spike.traits.is_routine &&
                                                      suspect.slots.size() > roster.table().all().size() / 4);
    if (10 * suspect.slots.size() < 8 * roster.table().all().size() && !is_only_idle)
      troubled_[suspect.program].push_back(suspect.slots);
  }
}

std::span<const uint32_t> Portraitist::functions_of(uint32_t stack) {
  stack_.clear();
  names_.walk(stack, [this](uint32_t function) { stack_.push_back(function); });
  std::ranges::reverse(stack_);
  ++walks_;
  std::erase_if(stack_,
                [this](uint32_t function) { return std::exchange(last_walk_[function], walks_) == walks_; });
  return stack_;
}

const Portraitist::UsualWork& Portraitist::usual_work(uint32_t number) {
  const auto [entry, added] = usual_.try_emplace(number);
  UsualWork& usual = entry->second;
  const Program& program = roster_.programs()[number];
  if (!added || program.is_fleeting) return usual;
  const TickTable& table = roster_.table();
  TickBits troubled{std::vector<uint64_t>(roster_.present().words.size())};
  for (const SlotRange slots : troubled_[number]) {
    for (size_t slot = slots.first - std::min(slots.first, kTroubleMargin);
         slot < std::min(slots.end + kTroubleMargin, table.all().end); ++slot)
      troubled.set(slot);
  }
  const auto is_calm = [&](const SeenWait& wait) {
    const SlotRange slots = table.slots_of(wait.span);
    return slots.size() != 0 && 2 * troubled.count(slots) < slots.size();
  };

  Weights running, waiting, waking;
  const auto calm_ticks = static_cast<size_t>(std::ranges::count_if(
      program.ticks, [&](const ProgramTick& tick) { return !troubled.has(tick.slot); }));
  for (size_t count = 0; const ProgramTick& tick : program.ticks) {
    if (troubled.has(tick.slot) || count++ % ((calm_ticks / kEnoughUsualTicks) | 1) != 0) continue;
    ++running[table.tick(tick.row, tick.slot).stack];
    ++usual.ticks;
  }
  double sleep = 0;
  for (const NumberedWait& wait : program.waits) {
    if (is_in_queue(wait.seen->stored.state) || !is_calm(*wait.seen)) continue;
    const double seconds = to_seconds(wait.seen->weight_in(table.span_of(table.all())));
    waiting[wait.waiter.stack] += seconds;
    sleep += seconds;
  }
  for (const NumberedWait* wait : program.wakeups) {
    const SlotRange end = table.slots_of({wait->seen->span.end - 1ns, wait->seen->span.end});
    if (end.size() != 0 && !troubled.has(end.first)) ++waking[wait->waker.stack];
  }
  for (const auto& [stack, ticks] : running) {
    for (const uint32_t function : functions_of(stack))
      usual.functions[function].running += static_cast<float>(ticks / static_cast<double>(usual.ticks));
  }
  for (const auto& [stack, seconds] : waiting) {
    for (const uint32_t function : functions_of(stack))
      usual.functions[function].waiting += static_cast<float>(seconds / std::max(sleep, 1e-9));
  }
  for (const auto& [stack, count] : waking) {
    for (const uint32_t function : functions_of(stack)) usual.functions[function].wakes_others = true;
  }
  return usual;
}

uint32_t Portraitist::busiest_step_of_life(const absl::flat_hash_map<uint32_t, double>& shares) const {
  Weights steps;
  for (const auto& [function, share] : shares) {
    if (share >= 0.05 && starts_or_ends_a_process(names_.label(function))) steps[function] = share;
  }
  return heaviest(steps);
}

std::vector<Sighting> Portraitist::with_callers(std::span<const Sighting> seen) {
  std::vector<Sighting> mended(seen.begin(), seen.end());
  std::map<std::pair<uint32_t, uint32_t>, double> whole;
  for (const Sighting& one : seen) {
    if (!names_.is_cut(one.task.stack)) whole[{one.task.thread, one.task.stack}] += one.weight;
  }
  if (std::ranges::none_of(seen, [this](const Sighting& one) { return names_.is_cut(one.task.stack); }))
    return mended;
  // By thread and function, so that no thread gets the stack of another.
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, std::pair<double, uint32_t>> best;
  for (const auto& [task, weight] : whole) {
    for (const uint32_t function : functions_of(task.second)) {
      auto& known = best[{task.first, function}];
      known = std::max(known, {weight, task.second});
    }
  }
  for (Sighting& one : mended) {
    if (!names_.is_cut(one.task.stack) || functions_of(one.task.stack).empty()) continue;
    if (const auto found = best.find(std::pair(one.task.thread, stack_.front())); found != best.end())
      one.task.stack = found->second.second;
  }
  return mended;
}

ThreadPortrait Portraitist::busiest_thread(std::span<const Sighting> seen,
                                           std::span<const Sighting> as_sampled,
                                           const Weights& typical) const {
  Weights threads, own_stacks, leaves;
  for (const Sighting& one : seen)
    threads[one.task.thread] += typical.contains(one.task.stack) ? one.weight + 1e-6 : 0;
  const uint32_t own = heaviest(threads);
  for (const Sighting& one : seen) {
    if (one.task.thread != own || one.task.stack == 0) continue;
    if (typical.contains(one.task.stack)) own_stacks[one.task.stack] = typical.at(one.task.stack);
  }
  for (const Sighting& one : as_sampled) {
    if (one.task.thread == own && one.task.stack != 0) leaves[names_.leaf_of(one.task.stack)] += one.weight;
  }
  const NamedThread& thread = roster_.thread(own);
  ThreadPortrait portrait{thread.pid, thread.tid, thread.process, thread.comm, printable(thread.cgroup)};
  portrait.workload = thread.workload;
  portrait.leaf = names_.label(heaviest(leaves)).text;
  for (FlameName& name : names_.labels(heaviest(own_stacks))) portrait.stack.push_back(std::move(name.text));
  return portrait;
}

Portraitist::Likeness Portraitist::portray(std::span<const Sighting> as_sampled, Doing doing) {
  const std::vector<Sighting> seen = with_callers(as_sampled);
  Weights stacks;
  double total = 1e-9;
  for (const Sighting& one : seen) {
    stacks[one.task.stack] += one.weight;
    total += one.weight;
  }
  absl::flat_hash_map<uint32_t, double> shares, own_shares;
  for (const auto& [stack, weight] : stacks) {
    if (stack != 0) own_shares[names_.leaf_of(stack)] += weight / total;
    for (const uint32_t function : functions_of(stack)) shares[function] += weight / total;
  }
  // The most typical stack has most of the functions that most others have. Truncated stacks count as well.
  Weights typical;
  for (const auto& [stack, weight] : stacks) {
    double& likeness = typical[stack] = weight / total;
    for (const uint32_t function : functions_of(stack))
      likeness += shares[function] >= 0.15 ? shares[function] : 0;
  }
  const uint32_t of_storm = doing == Doing::starting ? busiest_step_of_life(shares) : 0;
  const auto keep_stacks_with = [&](uint32_t function) {
    std::erase_if(typical, [&](const auto& entry) {
      return std::ranges::count(functions_of(entry.first), function) == 0;
    });
  };
  if (of_storm != 0) keep_stacks_with(of_storm);
  const UsualWork& usual = usual_work(roster_.program_of(seen.front().task.thread));
  const std::span<const uint32_t> walked = functions_of(heaviest(typical));
  const std::vector<uint32_t> functions(walked.begin(), walked.end());
  std::vector<WeighedFrame> frames;
  for (const uint32_t function : functions) {
    const auto known = usual.functions.find(function);
    const FunctionUse use = known == usual.functions.end() ? FunctionUse() : known->second;
    frames.push_back({&names_.label(function), shares[function], own_shares[function], use.running,
                      use.waiting, use.wakes_others});
  }
  std::optional<size_t> place;
  if (of_storm != 0) {
    place = std::ranges::find(functions, of_storm) - functions.begin();
  } else if (doing == Doing::running || doing == Doing::starting) {
    place = telling_frame_of_work(frames, usual.ticks >= kFewestUsualTicks);
  } else {
    place = doing == Doing::waiting ? telling_frame_of_wait(frames) : telling_frame_of_stop(frames);
  }

  if (place) keep_stacks_with(functions[*place]);
  Likeness likeness{busiest_thread(seen, as_sampled, typical)};
  if (!place) return likeness;
  const WeighedFrame& frame = frames[*place];
  likeness.portrait.function = frame.name->text;
  likeness.portrait.function_share = std::min(1.0, frame.share);
  likeness.is_new = doing != Doing::running || is_new_work(frame);
  likeness.is_usual = is_usual_work(frame);
  likeness.is_own = owner_of(*frame.name) == CodeOwner::program;
  likeness.is_of_language = is_of_a_language(*frame.name);
  return likeness;
}

Mechanism Portraitist::mechanism_in(const Suspect& suspect) {
  constexpr size_t kFewestShortProcesses = 10;
  constexpr double kLeastShare = 0.4;
  std::set<Pid> processes;
  std::array<double, kMechanismNames.size()> weights{};
  double total = 0;
  for (const Sighting& one : suspect.seen) {
    processes.insert(roster_.thread(one.task.thread).pid);
    size_t first = weights.size();
    names_.walk(one.task.stack, [&](uint32_t function) {
      const auto [entry, added] = mechanisms_.try_emplace(function);
      if (added) entry->second = mechanism_of(names_.label(function));
      if (entry->second != Mechanism::none) first = std::min(first, index_of(entry->second));
    });
    if (first != weights.size()) weights[first] += one.weight;
    total += one.weight;
  }
  if (roster_.programs()[suspect.program].is_fleeting && processes.size() >= kFewestShortProcesses)
    return Mechanism::short_processes;
  const auto most = std::ranges::max_element(weights);
  return *most >= kLeastShare * total ? id_at<Mechanism>(static_cast<size_t>(most - weights.begin()))
                                      : Mechanism::none;
}

void Portraitist::describe(Suspect& suspect) {
  if (suspect.seen.empty()) return;
  Spike& spike = suspect.spike;
  const bool is_quiet = spike.pattern == SpikePattern::quiet;
  if (!spike.is_waiting()) spike.mechanism = mechanism_in(suspect);
  Doing doing = spike.mechanism == Mechanism::short_processes ? Doing::starting : Doing::running;
  if (is_quiet) doing = spike.reason == WaitReason::stopped ? Doing::stopped : Doing::waiting;
  Likeness likeness = portray(suspect.seen, doing);
  static_cast<ThreadPortrait&>(spike) = std::move(likeness.portrait);
  spike.traits.is_new_code = likeness.is_new && !spike.traits.is_lull && !spike.is_in_queue();
  spike.traits.is_usual_code = likeness.is_usual;
  spike.traits.is_own_code = likeness.is_own;
  spike.traits.is_of_language = likeness.is_of_language;
  spike.traits.is_one_process = roster_.programs()[suspect.program].is_one_process;

  Weights threads, kinds;
  for (const Sighting& one : suspect.seen) {
    threads[one.task.thread] += one.weight;
    kinds[static_cast<uint32_t>(one.kind)] += one.weight;
  }
  std::erase_if(
      threads, [least = threads[heaviest(threads)] / 10](const auto& entry) { return entry.second < least; });
  spike.threads = static_cast<uint32_t>(threads.size());
  spike.members.clear();
  for (const auto& [number, weight] : threads) {
    const NamedThread& thread = roster_.thread(number);
    if (thread.tid != spike.tid && spike.members.size() < (spike.traits.is_resident ? kMostMembers : 0))
      spike.members.push_back(thread);
  }
  spike.kind = id_at<SampleKind>(heaviest(kinds));
  if (is_quiet) {
    spike.share = std::min(1.0, spike.load / spike.threads);
    spike.usual = std::min(1.0, spike.usual_load / spike.threads);
  }
}

std::optional<ThreadPortrait> Portraitist::waker_in(std::span<const Sighting> seen, bool was_running) {
  if (seen.empty()) return std::nullopt;
  if (was_running) return portray(seen, Doing::running).portrait;
  const NamedThread& thread = roster_.thread(seen.front().task.thread);
  ThreadPortrait waker{thread.pid, thread.tid, thread.process, thread.comm, printable(thread.cgroup)};
  waker.workload = thread.workload;
  const std::vector<FlameName> stack = names_.labels(seen.front().task.stack);
  for (const FlameName& name : stack) waker.stack.push_back(name.text);
  if (const FlameName* own = own_function_of(stack)) waker.function = own->text;
  return waker;
}

}  // namespace corescope
