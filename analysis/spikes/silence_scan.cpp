// Finds a service's stop by its samples alone. Not every recording has waits, and a process that has died has
// none.
#include "analysis/spikes/scans.h"

namespace corescope {
namespace {

constexpr double kLeastTicksMissed = 60;
constexpr Nanos kShortestSilence = 300ms;
/// A program that runs more than this is a long job, and ends because it is done.
constexpr double kMostLoadOfAServer = 0.7;

/// A program that works in bouts has not stopped between them.
bool is_steady_beside(const SlotSeries& load, SlotRange silence, double usual) {
  const size_t length =
      std::max<size_t>(1, std::min(silence.size(), static_cast<size_t>(kLeastTicksMissed / usual)) / 2);
  size_t idle = 0;
  for (size_t first = 0; first + length <= load.size(); first += length) {
    const SlotRange part{first, first + length};
    idle += !part.overlaps(silence) && sum_of(load, part) < usual * static_cast<double>(length) / 10 ? 1 : 0;
  }
  return 10 * idle * length < load.size() - silence.size();
}

/// Its usual CPUs had their ticks meanwhile.
bool was_watched(const Roster& roster, const Program& program, SlotRange slots) {
  std::vector<size_t> by_row(roster.table().cpus().size());
  for (const ProgramTick& tick : program.ticks) ++by_row[tick.row];
  size_t watched = 0;
  for (size_t row = 0; row < by_row.size(); ++row) watched += by_row[row] * roster.present(row).count(slots);
  return 10 * watched >= 8 * slots.size() * program.ticks.size();
}

Suspect silence_of(const Roster& roster, uint32_t number, SlotRange slots, double usual) {
  const ProgramTick last =
      *std::ranges::find(roster.programs()[number].ticks, slots.first - 1, &ProgramTick::slot);
  Suspect suspect{{{}, SpikePattern::quiet, roster.table().span_of(slots)}, slots, {}, number};
  suspect.seen.emplace_back(sighting_at(roster.table(), last.row, last.slot)).task.stack = 0;
  suspect.spike.load = std::max(1.0, std::round(usual));
  suspect.spike.seconds = usual * to_seconds(suspect.spike.span.length());
  suspect.spike.traits = {.is_resident = true, .is_lull = true};
  place_on_cpus(roster, suspect);
  return suspect;
}

void scan_program(const Roster& roster, uint32_t number, std::vector<Suspect>& suspects) {
  const Program& program = roster.programs()[number];
  const SlotSeries load = roster.load_of(program);
  const auto has_tick = [](float amount) { return amount > 0; };
  for (auto last = std::ranges::find_if(load, has_tick); last != load.end();) {
    const auto next = std::find_if(last + 1, load.end(), has_tick);
    const SlotRange slots{static_cast<size_t>(last + 1 - load.begin()),
                          static_cast<size_t>(next - load.begin())};
    last = next;
    const double usual =
        static_cast<double>(program.ticks.size()) / static_cast<double>(load.size() - slots.size());
    const auto tells_of_it = [&](const Suspect& other) {
      return other.program == number && other.spike.is_waiting() && other.slots.overlaps(slots) &&
             2 * other.slots.size() > slots.size() && !other.spike.traits.is_routine;
    };
    if (usual * static_cast<double>(slots.size()) >= kLeastTicksMissed &&
        roster.table().span_of(slots).length() >= kShortestSilence &&
        (next != load.end() || usual < kMostLoadOfAServer) && is_steady_beside(load, slots, usual) &&
        was_watched(roster, program, slots) && std::ranges::none_of(suspects, tells_of_it))
      suspects.push_back(silence_of(roster, number, slots, usual));
  }
}

}  // namespace

void scan_silences(const Roster& roster, std::vector<Suspect>& suspects) {
  for (uint32_t number = 0; number < roster.programs().size(); ++number) {
    const Program& program = roster.programs()[number];
    if (program.is_resident && static_cast<double>(program.ticks.size()) >= 4 * kLeastTicksMissed)
      scan_program(roster, number, suspects);
  }
}

}  // namespace corescope
