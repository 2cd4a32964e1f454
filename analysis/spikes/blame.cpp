#include "analysis/spikes/blame.h"

#include <map>
#include <set>

#include "analysis/spikes/wait_series.h"

namespace corescope {
namespace {

constexpr Nanos kShortestHoldUp = 80ms;
/// A server answers a little after its spike, since that has only the samples that were taken.
constexpr Nanos kLatestAnswer = 400ms;
constexpr size_t kMostVictims = 12;

/// A job that runs flat out shares its CPU with whoever comes, and nobody waits for its answer.
bool is_service(const Program& program, Nanos step) {
  return program.is_resident || (program.life >= 2s && 2 * std::ssize(program.ticks) * step < program.life);
}

WallTime end_of(const NumberedWait& wait) { return wait.seen->span.end; }

std::span<const NumberedWait> ending_in(std::span<const NumberedWait> waits, WallInterval span) {
  return {std::ranges::lower_bound(waits, span.start, {}, end_of),
          std::ranges::lower_bound(waits, span.end, {}, end_of)};
}

/// Threads that queue for one lock share the way in which they sleep, from whichever callers they come.
std::vector<uint32_t> innermost_user_frames(const StretchNames& names, uint32_t stack) {
  constexpr size_t kFrames = 3;
  std::vector<uint32_t> frames;
  names.walk(stack, [&](uint32_t function) {
    if (frames.size() < kFrames && names.label(function).role != FrameRole::kernel)
      frames.push_back(function);
  });
  return frames;
}

/// In a convoy, each only hands on what it has just got. The first of it was woken by the holder.
const SeenWait& head_of_queue(const Roster& roster, const SeenWait& last) {
  const StretchNames& names = roster.table().names();
  const std::vector<uint32_t> way = innermost_user_frames(names, roster.numbered(last).waiter.stack);
  // Each step leads to a wait that ends earlier, so there is no circle.
  for (const SeenWait* wait = &last;;) {
    const SeenWait* ahead = nullptr;
    for (const SeenWait& other :
         wait->waker_tid > 0 ? roster.waits().of_thread(wait->waker_tid) : std::span<const SeenWait>()) {
      if (other.span.end < wait->span.end && other.span.end > wait->span.end - last.span.length() / 2 &&
          other.span.end > last.span.start + last.span.length() / 2 && other.reason == last.reason &&
          other.verdict != WaitVerdict::idle &&
          other.span.length() >= std::min(kShortestHoldUp, last.span.length() / 2) &&
          (other.place == last.place ||
           innermost_user_frames(names, roster.numbered(other).waiter.stack) == way))
        ahead = &other;
    }
    if (ahead == nullptr) return *wait;
    wait = ahead;
  }
}

std::vector<Sighting> holder_of(const Roster& roster, const Suspect& suspect) {
  constexpr size_t kMostFollowed = 32;
  std::vector<const SeenWait*> waits = suspect.waits;
  const auto inside = [&](const SeenWait* wait) {
    return wait->span.clipped_to(suspect.spike.span).length();
  };
  std::ranges::stable_sort(waits, std::greater(), inside);
  waits.resize(std::min(waits.size(), kMostFollowed));
  std::map<uint32_t, std::pair<Nanos, BusyTick>> wakers;
  Nanos total{};
  for (const SeenWait* wait : waits) {
    total += std::max(0ns, inside(wait));
    const SeenWait& head = head_of_queue(roster, *wait);
    if (!head.stored.waker || head.was_killed) continue;
    const BusyTick waker = roster.numbered(head).waker;
    wakers.try_emplace(waker.thread, 0ns, waker).first->second.first += std::max(0ns, inside(wait));
  }
  // One that stood in the same queue only handed on what it had got, however short its own wait was.
  const auto most = std::ranges::max_element(wakers, {}, [&](const auto& entry) {
    const NamedThread& waker = roster.thread(entry.first);
    const bool has_queued = std::ranges::any_of(waits, [&](const SeenWait* wait) {
      return wait->tid == waker.tid && 4 * inside(wait) > inside(waits.front());
    });
    return std::tuple(waker.pid > 0 && !has_queued && 8 * entry.second.first >= total, entry.second.first);
  });
  if (most == wakers.end() || 8 * most->second.first < total) return {};
  return {{most->second.second}};
}

/// The program that ran most on the CPUs of the waits while they lasted, if it ran for a third of that time.
std::vector<Sighting> rival_of(const Roster& roster, const Suspect& suspect) {
  constexpr size_t kEnoughTicks = 2000;
  const TickTable& table = roster.table();
  std::map<uint32_t, std::vector<Sighting>> rivals;
  size_t ticks = 0;
  for (const SeenWait* wait : suspect.waits) {
    const auto row = table.row_of(wait->stored.cpu);
    if (!row || ticks > kEnoughTicks) continue;
    const WallInterval queued{
        wait->span.end - (is_in_queue(wait->stored.state) ? wait->span.length() : wait->stored.queued),
        wait->span.end};
    roster.busy(*row).visit(table.slots_of(queued.clipped_to(suspect.spike.span)), [&](size_t slot) {
      const Sighting one = sighting_at(table, *row, slot);
      ++ticks;
      if (const uint32_t program = roster.program_of(one.task.thread); program != suspect.program)
        rivals[program].push_back(one);
    });
  }
  const auto most =
      std::ranges::max_element(rivals, {}, [](const auto& entry) { return entry.second.size(); });
  if (most == rivals.end() || 3 * most->second.size() < ticks) return {};
  return std::move(most->second);
}

}  // namespace

std::vector<Sighting> sightings_behind(const Roster& roster, const Suspect& suspect) {
  if (suspect.spike.reason == WaitReason::throttled) return {};
  return suspect.spike.is_in_queue() ? rival_of(roster, suspect) : holder_of(roster, suspect);
}

VictimFinder::VictimFinder(const Roster& roster) : roster_(roster) {
  for (const NumberedWait& wait : roster.numbered()) {
    const SeenWait& seen = *wait.seen;
    // A parent waits for its child, and a sleeper for nobody.
    if (seen.waker_tid > 0 && !seen.was_killed && seen.span.length() >= kShortestHoldUp &&
        seen.reason != WaitReason::child && seen.reason != WaitReason::sleep)
      long_waits_.push_back(wait);
  }
  std::ranges::stable_sort(long_waits_, {}, end_of);
  for (uint32_t number = 0; number < roster.programs().size(); ++number) {
    if (!is_service(roster.programs()[number], roster.table().step())) continue;
    Queue queue{number};
    for (const NumberedWait& wait : roster.programs()[number].waits) {
      const Nanos time = queue_time_of(*wait.seen);
      if (time <= 0ns || wait.seen->reason == WaitReason::throttled || wait.seen->stored.was_throttled)
        continue;
      queue.waits.push_back(wait);
      queue.total += time;
    }
    std::ranges::stable_sort(queue.waits, {}, end_of);
    if (!queue.waits.empty()) queues_.push_back(std::move(queue));
  }
}

void VictimFinder::add_clients(const Suspect& suspect, std::vector<HeldUp>& victims) const {
  const WallInterval span = suspect.spike.span;
  std::set<Pid> processes;
  std::set<uint32_t> threads;
  std::map<uint32_t, double> weights;
  for (const Sighting& one : suspect.seen) weights[one.task.thread] += one.weight;
  for (const auto& [thread, weight] : weights) {
    processes.insert(roster_.thread(thread).pid);
    // One that only looked in at that place kept nobody waiting there.
    if (!suspect.spike.is_waiting() ||
        weight >= std::min<double>(0.1 * static_cast<double>(suspect.slots.size()), 50))
      threads.insert(thread);
  }
  std::map<uint32_t, std::pair<HeldUp, Nanos>> programs;
  for (const NumberedWait& wait : ending_in(long_waits_, {span.start, span.end + kLatestAnswer})) {
    const SeenWait& seen = *wait.seen;
    const Nanos inside = seen.span.clipped_to(span).length();
    const bool is_as_always = seen.usual > 0ns && seen.span.length() < 5 * seen.usual;
    // What one thread runs may stop all of its process. Its sleep stops only itself.
    const bool is_behind = suspect.spike.is_waiting()
                               ? threads.contains(wait.waker.thread)
                               : processes.contains(roster_.thread(wait.waker.thread).pid);
    if (!is_behind || threads.contains(wait.waiter.thread) || 10 * inside < 6 * seen.span.length() ||
        4 * inside < std::min<Nanos>(span.length(), 2s) || is_as_always)
      continue;
    // A thread that was only idle meanwhile, such as a log's writer, had asked for nothing.
    const uint32_t program = roster_.program_of(wait.waiter.thread);
    if (seen.verdict == WaitVerdict::idle || (program == suspect.program && suspect.spike.is_waiting()))
      continue;
    auto& [victim, longest] = programs[program];
    if (inside > longest)
      std::tie(victim.thread, victim.reason, longest) =
          std::tuple(roster_.thread(wait.waiter.thread), seen.reason, inside);
    victim.seconds += to_seconds(inside);
  }
  for (auto& [program, entry] : programs) victims.push_back(std::move(entry.first));
}

void VictimFinder::add_crowded(const Suspect& suspect, std::vector<HeldUp>& victims) const {
  constexpr Nanos kLeastQueueing = 20ms;
  const WallInterval span = suspect.spike.span;
  for (const Queue& queue : queues_) {
    const Nanos rest = roster_.programs()[queue.program].life - span.length();
    if (queue.program == suspect.program || rest < span.length() / 4) continue;
    Nanos inside{}, longest{};
    uint32_t thread = 0;
    for (const NumberedWait& wait : ending_in(queue.waits, {span.start, span.end + kLatestAnswer})) {
      if (!std::ranges::binary_search(suspect.spike.cpus, wait.seen->stored.cpu)) continue;
      const Nanos time = part_in(*wait.seen, queue_time_of(*wait.seen), span);
      inside += time;
      if (time > longest) std::tie(longest, thread) = std::pair(time, wait.waiter.thread);
    }
    const Nanos usual = scaled(queue.total - inside, ratio(span.length(), rest));
    if (inside >= usual + std::max({usual / 2, kLeastQueueing, span.length() / 50}))
      victims.push_back({roster_.thread(thread), WaitReason::runnable, to_seconds(inside)});
  }
}

std::vector<HeldUp> VictimFinder::held_up_by(const Suspect& suspect) const {
  std::vector<HeldUp> victims;
  if (suspect.spike.pattern == SpikePattern::stall || suspect.spike.traits.is_lull) return victims;
  // A client is known by the answer that it gets in the end.
  if (!suspect.spike.traits.is_unfinished) add_clients(suspect, victims);
  if (!suspect.spike.is_waiting()) add_crowded(suspect, victims);
  std::ranges::stable_sort(victims, std::greater(), &HeldUp::seconds);
  victims.resize(std::min(victims.size(), kMostVictims));
  return victims;
}

}  // namespace corescope
