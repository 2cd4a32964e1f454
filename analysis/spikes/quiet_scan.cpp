// Where each service waited, against where it usually waits.
#include <map>
#include <ranges>

#include "analysis/spikes/scans.h"
#include "analysis/spikes/wait_series.h"
#include "analysis/spikes/work_log.h"

namespace corescope {
namespace {

/// A deadlock lasts to the end, so little of a stretch may be as usual.
constexpr double kUsualWaitQuantile = 0.1;
constexpr double kLeastRise = 3;
/// Threads that wake or are sampled less often than this in a second are not at work anyway.
constexpr double kLeastWorkRate = 3;
constexpr double kLeastWakeupsMissed = 8;
/// A younger process has no habits.
constexpr Nanos kLeastLife = 2s;
/// An idle wait counts from this many times the length that most at its place have.
constexpr double kOverlongFactor = 12;
constexpr Nanos kShortestOverlong = 50ms;
constexpr Nanos kShortestLull = 300ms;

/// The length that half of the waits have at most.
Nanos common_length(std::span<const NumberedWait> waits) {
  std::vector<std::pair<Nanos, double>> lengths;
  double left = 0;
  for (const NumberedWait& wait : waits)
    left += lengths.emplace_back(wait.seen->span.length(), waits_behind(*wait.seen)).second / 2;
  std::ranges::sort(lengths);
  for (const auto& [length, count] : lengths) {
    left -= count;
    if (count > 0 && left <= 0) return length;
  }
  return kMaxTime / 100;
}

/// The threads that get a fair part of the work. A pool may have others that always sleep.
size_t workers_among(std::span<const NumberedWait> waits) {
  absl::flat_hash_map<uint32_t, size_t> wakeups;
  for (const NumberedWait& wait : waits) ++wakeups[wait.waiter.thread];
  const size_t most = std::ranges::max(wakeups | std::views::values);
  return static_cast<size_t>(std::ranges::count_if(wakeups | std::views::values,
                                                   [most](size_t count) { return 4 * count >= most; }));
}

class QuietScan {
 public:
  QuietScan(const Roster& roster, uint32_t number, std::vector<Suspect>& suspects)
      : roster_(roster),
        table_(roster.table()),
        number_(number),
        program_(roster.programs()[number]),
        logs_(roster, program_),
        suspects_(suspects) {}

  void run() {
    std::map<uint64_t, std::vector<NumberedWait>> places;
    std::array<std::vector<NumberedWait>, 2> queues;
    for (const NumberedWait& wait : program_.waits) {
      const ThreadWait& stored = wait.seen->stored;
      if (!is_in_queue(stored.state)) places[wait.seen->place].push_back(wait);
      if (queue_time_of(*wait.seen) > 0ns)
        queues[stored.state == WaitState::throttled || stored.was_throttled ? 1 : 0].push_back(wait);
    }
    for (const auto& [place, waits] : places) scan_place(waits);
    if (!program_.is_resident) return;
    scan_queue(queues[0], WaitReason::runnable);
    scan_queue(queues[1], WaitReason::throttled);
  }

 private:
  using TimeOf = Nanos (*)(const SeenWait&);

  void scan_place(std::span<const NumberedWait> all) {
    const WallInterval stretch = table_.span_of(table_.all());
    Nanos idle{}, total{};
    for (const NumberedWait& wait : all) {
      total += wait.seen->weight_in(stretch);
      if (wait.seen->verdict == WaitVerdict::idle) idle += wait.seen->weight_in(stretch);
    }
    if (all.front().seen->is_parked || 2 * idle > std::min(stretch.length(), program_.life)) {
      if (program_.is_resident) scan_home(all);
      return;
    }
    for (Suspect& suspect : suspects_among(all, [](const SeenWait& wait) { return wait.stored.weight; })) {
      suspect.spike.traits.is_lull = 2 * idle > total && suspect.spike.usual_load >= 0.1;
      if (!usually_works(suspect)) continue;
      // Of a wait at an edge, only a piece is known.
      suspect.spike.traits.is_routine |= suspect.slots.first < fewest_slots(table_) ||
                                         (suspect.slots.end + fewest_slots(table_) > table_.all().end &&
                                          suspect.spike.span.length() < 500ms);
      suspects_.push_back(std::move(suspect));
    }
  }

  /// Where threads wait for work. They are in a lull if all of them wait far longer than they mostly do. A
  /// thread that runs on a timer sets its own pace.
  void scan_home(std::span<const NumberedWait> all) {
    const auto timed_out = std::ranges::count(all, WaitReason::sleep,
                                              [](const NumberedWait& wait) { return wait.seen->reason; });
    if (10 * timed_out > 8 * std::ssize(all)) return;
    const Nanos overlong = std::max(kShortestOverlong, scaled(common_length(all), kOverlongFactor));
    std::vector<NumberedWait> waits;
    std::ranges::copy_if(all, std::back_inserter(waits),
                         [&](const NumberedWait& wait) { return wait.seen->span.length() >= overlong; });
    const size_t workers = workers_among(all);
    // A long wait here may stand for short ones too, so only its own length counts.
    for (Suspect& suspect : suspects_among(waits, [](const SeenWait& wait) { return wait.span.length(); })) {
      suspect.spike.traits.is_lull = true;
      suspect.spike.traits.is_routine = suspect.slots.first < fewest_slots(table_);
      if (is_a_lull(suspect, workers)) suspects_.push_back(std::move(suspect));
    }
  }

  void scan_queue(std::span<const NumberedWait> waits, WaitReason reason) {
    for (Suspect& suspect : suspects_among(waits, queue_time_of)) {
      // Who runs more also queues more.
      const bool is_own_doing = std::ranges::any_of(suspects_, [&](const Suspect& other) {
        return other.program == number_ && other.spike.is_of_load() &&
               other.spike.load > 2 * other.spike.usual_load &&
               2 * other.spike.span.clipped_to(suspect.spike.span).length() > suspect.spike.span.length();
      });
      suspect.spike.reason = reason;
      if (reason == WaitReason::throttled ||
          (!is_own_doing && logs_.of_all().is_steady_around(suspect.slots)))
        suspects_.push_back(std::move(suspect));
    }
  }

  std::vector<Suspect> suspects_among(std::span<const NumberedWait> waits, TimeOf time_of) const {
    const auto fewest = static_cast<double>(fewest_slots(table_));
    Nanos total{};
    for (const NumberedWait& wait : waits) total += time_of(*wait.seen);
    if (ratio(total, table_.step()) < fewest) return {};
    const SlotSeries series = waiting_series(table_, waits, time_of);
    const double usual = usual_level(series, roster_.present(), kUsualWaitQuantile).mean;
    const Swells swells = find_swells(series, roster_.present(), usual, {[&](const Swell& swell) {
                                        return swell.excess() >= fewest &&
                                               swell.amount >= kLeastRise * swell.expected &&
                                               swell.slots.size() >= fewest_slots(table_);
                                      }});
    std::vector<Suspect> found;
    for (const Swell& swell : swells.real) {
      Suspect suspect = suspect_of(swell, waits, time_of);
      if (suspect.seen.empty()) continue;
      const auto likes = std::ranges::count_if(swells.faint, [&](const Swell& other) {
        return kStandsOutFactor * other.excess() >= swell.excess();
      });
      suspect.spike.traits.faint_likes = static_cast<uint8_t>(std::min<ptrdiff_t>(likes, UINT8_MAX));
      found.push_back(std::move(suspect));
    }
    return found;
  }

  /// It has seen nothing if it is only a guess from the weights of a few short waits.
  Suspect suspect_of(const Swell& swell, std::span<const NumberedWait> waits, TimeOf time_of) const {
    constexpr size_t kFewestForAGuess = 6;
    Suspect suspect{{{}, SpikePattern::quiet, table_.span_of(swell.slots)}, swell.slots, {}, number_};
    Spike& spike = suspect.spike;
    std::map<WaitReason, double> reasons;
    Nanos measured{};
    for (const NumberedWait& wait : waits) {
      const SeenWait& seen = *wait.seen;
      if (!seen.covered().overlaps(spike.span)) continue;
      const double slots = ratio(part_in(seen, time_of(seen), spike.span), table_.step());
      suspect.seen.push_back({wait.waiter, static_cast<float>(slots), SampleKind::idle, seen.stored.cpu});
      suspect.waits.push_back(&seen);
      reasons[seen.reason] += slots;
      measured += std::min(time_of(seen), std::max(0ns, seen.span.clipped_to(spike.span).length()));
    }
    spike.seconds = swell.excess() * to_seconds(table_.step());
    if (reasons.empty() ||
        (suspect.seen.size() < kFewestForAGuess && 2 * to_seconds(measured) < spike.seconds))
      return {};
    spike.reason =
        std::ranges::max_element(reasons, {}, [](const auto& entry) { return entry.second; })->first;
    spike.load = swell.amount / static_cast<double>(swell.slots.size());
    spike.usual_load = swell.expected / static_cast<double>(swell.slots.size());
    spike.traits.is_resident = program_.is_resident;
    const SeenWait& longest =
        *std::ranges::max(suspect.waits, {}, [](const SeenWait* wait) { return wait->span.length(); });
    spike.traits.is_unfinished = longest.stored.is_open || longest.was_killed;
    place_on_cpus(roster_, suspect);
    return suspect;
  }

  static uint32_t longest_waiter(const Suspect& suspect) {
    return std::ranges::max(suspect.seen, {}, &Sighting::weight).task.thread;
  }

  /// Threads in the background wait because they mean to. So a wait that no lock, disk or signal has forced
  /// on a thread is routine, unless that very thread has stopped its work or somebody waits for it.
  bool usually_works(Suspect& suspect) {
    const WaitReason reason = suspect.spike.reason;
    if (reason == WaitReason::stopped) return logs_.of_all().is_steady_around(suspect.slots);
    const uint32_t own = longest_waiter(suspect);
    const WorkLog& pool = logs_.of_pool(own);
    const double work =
        std::max(pool.wakeups_in(suspect.slots).expected, pool.ticks_in(suspect.slots).expected);
    if (work < kLeastWorkRate * to_seconds(suspect.spike.span.length()) ||
        !pool.is_steady_around(suspect.slots))
      return false;
    const SeenWait& longest =
        *std::ranges::max(suspect.waits, {}, [](const SeenWait* wait) { return wait->stored.weight; });
    // One thread at a condition variable may only have nothing to do. Several, where they never are, are
    // stuck.
    const bool is_at_a_lock = longest.takes_a_mutex || suspect.spike.load >= 1.5;
    const bool is_forced = reason == WaitReason::disk || reason == WaitReason::page_fault ||
                           (reason == WaitReason::lock && is_at_a_lock);
    // Many runtimes hand their work from one thread to another, and the first then has nothing to do.
    const bool looks_idle = suspect.spike.traits.is_unfinished || longest.verdict == WaitVerdict::idle;
    const bool is_at_ease =
        longest.stored.state == WaitState::asleep && !longest.may_want_a_lock && suspect.spike.load < 1.5;
    const bool was_relieved = looks_idle && is_at_ease && pool.serves_throughout(suspect.slots);
    suspect.spike.traits.is_routine =
        !is_forced && (!program_.is_resident || was_relieved ||
                       !logs_.of_thread(own).serves_steadily_around(suspect.slots));
    return true;
  }

  bool is_a_lull(const Suspect& suspect, size_t workers) {
    const Spike& spike = suspect.spike;
    if (spike.span.length() < kShortestLull ||
        spike.load - spike.usual_load < 0.8 * static_cast<double>(workers))
      return false;
    const WorkLog& pool = logs_.of_pool(longest_waiter(suspect));
    const WorkLog::Amount wakeups = pool.wakeups_in(suspect.slots);
    const WorkLog::Amount ticks = pool.ticks_in(suspect.slots);
    return wakeups.expected >= kLeastWakeupsMissed && wakeups.inside <= wakeups.expected / 3 &&
           ticks.inside <= 2 + (ticks.expected / 3) && pool.is_steady_around(suspect.slots) &&
           !pool.serves_throughout(suspect.slots);
  }

  const Roster& roster_;
  const TickTable& table_;
  uint32_t number_;
  const Program& program_;
  WorkLogs logs_;
  std::vector<Suspect>& suspects_;
};

}  // namespace

void scan_quiet(const Roster& roster, std::vector<Suspect>& suspects) {
  for (uint32_t number = 0; number < roster.programs().size(); ++number) {
    if (const Program& program = roster.programs()[number]; program.is_resident || program.life >= kLeastLife)
      QuietScan(roster, number, suspects).run();
  }
}

}  // namespace corescope
