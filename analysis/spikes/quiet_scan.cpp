// Where each service waited, against where it usually waits.
#include <map>
#include <ranges>

#include "analysis/spikes/scans.h"
#include "analysis/spikes/wait_series.h"

namespace corescope {
namespace {

/// A deadlock lasts to the end, so little of a stretch may be as usual.
constexpr double kUsualWaitQuantile = 0.1;
constexpr double kLeastRise = 3;
/// Threads usually work if they wake or are sampled in this share of the other seconds of their process's
/// life.
constexpr double kSteadyShare = 0.75;
constexpr double kLeastWorkRate = 3;  ///< In a second.
constexpr double kLeastWakeupsMissed = 8;
/// A younger process has no habits.
constexpr Nanos kLeastLife = 2s;
/// An idle wait counts from this many times the length that most at its place have.
constexpr double kOverlongFactor = 12;
constexpr Nanos kShortestOverlong = 50ms;
constexpr Nanos kShortestLull = 300ms;

/// How many waits a stored one stands for.
double waits_behind(const SeenWait& wait) {
  return wait.span.empty() || wait.stored.is_open
             ? 0
             : std::max(1.0, ratio(wait.stored.weight, wait.span.length()));
}

/// The length that half of the waits have at most.
Nanos common_length(std::span<const NumberedWait> waits) {
  std::vector<std::pair<Nanos, double>> lengths;
  double left = 0;
  for (const NumberedWait& wait : waits)
    left += lengths.emplace_back(wait.seen->span.length(), waits_behind(*wait.seen)).second / 2;
  std::ranges::sort(lengths);
  for (const auto& [length, count] : lengths) {
    if (count > 0 && (left -= count) <= 0) return length;
  }
  return kMaxTime / 100;
}

class QuietScan {
 public:
  QuietScan(const Roster& roster, uint32_t number, std::vector<Suspect>& suspects)
      : roster_(roster),
        table_(roster.table()),
        number_(number),
        program_(roster.programs()[number]),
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
    const size_t known = suspects_.size();
    for (const auto& [place, waits] : places) scan_place(waits);
    if (!program_.is_resident) return;
    if (known == suspects_.size()) scan_for_silence();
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
    if (2 * idle > std::min(stretch.length(), program_.life)) {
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

  /// Where threads wait for work. They are in a lull if all of them wait far longer than they mostly do.
  void scan_home(std::span<const NumberedWait> all) {
    const Nanos overlong = std::max(kShortestOverlong, scaled(common_length(all), kOverlongFactor));
    std::vector<NumberedWait> waits;
    std::ranges::copy_if(all, std::back_inserter(waits),
                         [&](const NumberedWait& wait) { return wait.seen->span.length() >= overlong; });
    // A long wait here may stand for short ones too, so only its own length counts.
    for (Suspect& suspect : suspects_among(waits, [](const SeenWait& wait) { return wait.span.length(); })) {
      suspect.spike.traits.is_lull = true;
      suspect.spike.traits.is_routine = suspect.slots.first < fewest_slots(table_);
      if (is_a_lull(suspect, all)) suspects_.push_back(std::move(suspect));
    }
  }

  void scan_queue(std::span<const NumberedWait> waits, WaitReason reason) {
    for (Suspect& suspect : suspects_among(waits, queue_time_of)) {
      // Who runs more also queues more.
      const bool is_own_doing = std::ranges::any_of(suspects_, [&](const Suspect& other) {
        return other.program == number_ && other.spike.is_of_load() && other.slots.overlaps(suspect.slots);
      });
      suspect.spike.reason = reason;
      if (!is_own_doing || reason == WaitReason::throttled) suspects_.push_back(std::move(suspect));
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
    place_on_cpus(roster_, suspect);
    return suspect;
  }

  struct Work {
    double inside = 0;
    double expected = 0;  ///< From the other times.
  };

  /// The wakeups and ticks of the threads that `counts` allows.
  template <class Test>
  std::array<Work, 2> work_during(const Suspect& suspect, const Test& counts) const {
    std::array<Work, 2> work;
    const Nanos length = suspect.spike.span.length();
    const double scale = ratio(length, std::max<Nanos>(1s, program_.life - length));
    const auto add = [scale](Work& to, bool is_inside, double amount) {
      (is_inside ? to.inside : to.expected) += is_inside ? amount : amount * scale;
    };
    const WallInterval core{suspect.spike.span.start + 2 * table_.step(),
                            suspect.spike.span.end - 2 * table_.step()};
    for (const NumberedWait& wait : program_.waits) {
      if (is_in_queue(wait.seen->stored.state) || !counts(wait.waiter.thread)) continue;
      // The waits that it stands for may have been before the spike.
      const bool is_inside = core.contains(wait.seen->span.end);
      add(work[0], is_inside,
          is_inside && !core.contains(wait.seen->covered().start) ? 1 : waits_behind(*wait.seen));
    }
    for (const ProgramTick& tick : program_.ticks) {
      if (counts(table_.tick(tick.row, tick.slot).thread))
        add(work[1], tick.slot >= suspect.slots.first && tick.slot < suspect.slots.end, 1);
    }
    return work;
  }

  static uint32_t longest_waiter(const Suspect& suspect) {
    return std::ranges::max(suspect.seen, {}, &Sighting::weight).task.thread;
  }

  /// Allows the threads that have the name of the one that waited longest.
  auto pool_of(const Suspect& suspect) const {
    return [this, pool = without_digits(roster_.thread(longest_waiter(suspect)).comm),
            members = std::make_shared<absl::flat_hash_map<uint32_t, bool>>()](uint32_t thread) {
      const auto [entry, added] = members->try_emplace(thread);
      if (added) entry->second = without_digits(roster_.thread(thread).comm) == pool;
      return entry->second;
    };
  }

  /// True if the threads that `counts` allows did something in most seconds outside the suspect.
  template <class Test>
  bool work_steadily(const Suspect& suspect, const Test& counts) const {
    const auto second = static_cast<size_t>(std::max<int64_t>(1, 1s / table_.step()));
    std::vector<bool> has_work((table_.all().end / second) + 1);
    for (const ProgramTick& tick : program_.ticks) {
      if (!has_work[tick.slot / second] && counts(table_.tick(tick.row, tick.slot).thread))
        has_work[tick.slot / second] = true;
    }
    for (const NumberedWait& wait : program_.waits) {
      const SeenWait& seen = *wait.seen;
      if (seen.stored.is_open || seen.span.length() > 500ms || !counts(wait.waiter.thread)) continue;
      const SlotRange slots = table_.slots_of(seen.covered());
      for (size_t slot = slots.first; slot < slots.end; slot += second / 2 + 1)
        has_work[slot / second] = true;
    }
    const size_t first = suspect.slots.first / second;
    const size_t last = (suspect.slots.end - 1) / second;
    // It has stopped only if it was at work before. At a stretch's start, that is for the earlier one to say.
    const auto before = std::count(has_work.begin(), has_work.begin() + static_cast<ptrdiff_t>(first), true);
    if (before == 0 && first != 0) return false;
    std::fill_n(has_work.begin() + static_cast<ptrdiff_t>(first), last + 1 - first, false);
    const double others = std::floor(to_seconds(program_.life)) - static_cast<double>(last + 1 - first);
    return static_cast<double>(std::ranges::count(has_work, true)) >= std::max(2.0, kSteadyShare * others);
  }

  /// Threads in the background wait because they mean to. So a wait that no lock, disk or signal has forced
  /// on a thread is routine, unless that very thread has stopped its work or somebody waits for it.
  bool usually_works(Suspect& suspect) const {
    const WaitReason reason = suspect.spike.reason;
    if (reason == WaitReason::stopped) return work_steadily(suspect, [](uint32_t) { return true; });
    const auto [wakeups, ticks] = work_during(suspect, pool_of(suspect));
    if (std::max(wakeups.expected, ticks.expected) <
            kLeastWorkRate * to_seconds(suspect.spike.span.length()) ||
        !work_steadily(suspect, pool_of(suspect)))
      return false;
    const SeenWait& longest =
        *std::ranges::max(suspect.waits, {}, [](const SeenWait* wait) { return wait->stored.weight; });
    const bool is_forced = reason == WaitReason::disk || reason == WaitReason::page_fault ||
                           (reason == WaitReason::lock && longest.takes_a_mutex);
    const uint32_t own = longest_waiter(suspect);
    suspect.spike.traits.is_routine =
        !is_forced && !work_steadily(suspect, [own](uint32_t thread) { return thread == own; });
    return true;
  }

  bool is_a_lull(const Suspect& suspect, std::span<const NumberedWait> at_home) const {
    const Spike& spike = suspect.spike;
    if (spike.span.length() < kShortestLull) return false;
    // Each thread that works at other times is in it.
    absl::flat_hash_map<uint32_t, size_t> wakeups_by_thread;
    for (const NumberedWait& wait : at_home) ++wakeups_by_thread[wait.waiter.thread];
    const size_t most = std::ranges::max(wakeups_by_thread | std::views::values);
    const auto workers = std::ranges::count_if(wakeups_by_thread | std::views::values,
                                               [most](size_t count) { return 4 * count >= most; });
    if (spike.load - spike.usual_load < 0.8 * static_cast<double>(workers)) return false;
    const auto [wakeups, ticks] = work_during(suspect, pool_of(suspect));
    return wakeups.expected >= kLeastWakeupsMissed && wakeups.inside <= wakeups.expected / 3 &&
           ticks.inside <= 2 + (ticks.expected / 3) && work_steadily(suspect, pool_of(suspect));
  }

  bool was_watched(SlotRange slots) const {
    std::vector<size_t> by_row(table_.cpus().size());
    for (const ProgramTick& tick : program_.ticks) ++by_row[tick.row];
    double watched = 0;
    for (size_t row = 0; row < by_row.size(); ++row)
      watched += static_cast<double>(by_row[row] * roster_.present(row).count(slots));
    return watched >= 0.8 * static_cast<double>(slots.size() * program_.ticks.size());
  }

  /// By its samples alone, since not every recording has waits. It must have gone on afterwards.
  void scan_for_silence() {
    constexpr double kLeastTicksMissed = 60;
    if (static_cast<double>(program_.ticks.size()) < 4 * kLeastTicksMissed) return;
    const SlotSeries load = roster_.load_of(program_);
    const double usual = static_cast<double>(program_.ticks.size()) / static_cast<double>(load.size());
    const auto has_tick = [](float amount) { return amount > 0; };
    for (auto last = std::ranges::find_if(load, has_tick); last != load.end();) {
      const auto next = std::find_if(last + 1, load.end(), has_tick);
      const SlotRange slots{static_cast<size_t>(last + 1 - load.begin()),
                            static_cast<size_t>(next - load.begin())};
      last = next;
      if (next == load.end() || usual * static_cast<double>(slots.size()) < kLeastTicksMissed ||
          table_.span_of(slots).length() < kShortestLull || !is_steady(load, slots, usual) ||
          !was_watched(slots))
        continue;
      add_silence(slots, usual);
    }
  }

  /// A program that works in bouts has not stopped between them.
  static bool is_steady(const SlotSeries& load, SlotRange silence, double usual) {
    const size_t length = silence.size() / 2;
    size_t idle = 0;
    for (size_t first = 0; first + length <= load.size(); first += length) {
      const SlotRange part{first, first + length};
      idle +=
          !part.overlaps(silence) && sum_of(load, part) < usual * static_cast<double>(length) / 10 ? 1 : 0;
    }
    return 10 * idle * length < load.size();
  }

  void add_silence(SlotRange slots, double usual) {
    const ProgramTick last = *std::ranges::find(program_.ticks, slots.first - 1, &ProgramTick::slot);
    Suspect suspect{{{}, SpikePattern::quiet, table_.span_of(slots)}, slots, {}, number_};
    suspect.seen.emplace_back(sighting_at(table_, last.row, last.slot)).task.stack = 0;
    suspect.spike.load = std::max(1.0, std::round(usual));
    suspect.spike.seconds = usual * to_seconds(suspect.spike.span.length());
    suspect.spike.traits = {.is_resident = true, .is_lull = true};
    place_on_cpus(roster_, suspect);
    suspects_.push_back(std::move(suspect));
  }

  const Roster& roster_;
  const TickTable& table_;
  uint32_t number_;
  const Program& program_;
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
