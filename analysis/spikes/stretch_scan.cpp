// Runs the scans of one stretch, and turns what they suspect into spikes.
#include <map>

#include "analysis/spikes/blame.h"
#include "analysis/spikes/portraits.h"
#include "analysis/waits/habits.h"

namespace corescope {
namespace {

/// Threads that reach one lock by several paths wait at several places.
void join_waits_in_one_function(std::vector<Suspect>& suspects, Portraitist& portraitist,
                                const Roster& roster) {
  const auto kind = [](const Suspect& one) {
    return std::tie(one.spike.pattern, one.program, one.spike.reason, one.spike.traits.is_lull,
                    one.spike.function);
  };
  std::ranges::stable_sort(suspects, [&](const Suspect& one, const Suspect& other) {
    return std::tuple(kind(one), one.slots.first) < std::tuple(kind(other), other.slots.first);
  });
  std::vector<Suspect> joined;
  for (Suspect& part : suspects) {
    if (joined.empty() || part.spike.pattern != SpikePattern::quiet || kind(joined.back()) != kind(part) ||
        !joined.back().slots.overlaps(part.slots)) {
      joined.push_back(std::move(part));
      continue;
    }
    Suspect& whole = joined.back();
    Spike& spike = whole.spike;
    whole.slots.end = std::max(whole.slots.end, part.slots.end);
    whole.seen.insert(whole.seen.end(), part.seen.begin(), part.seen.end());
    whole.waits.insert(whole.waits.end(), part.waits.begin(), part.waits.end());
    spike.span = spike.span.joined_with(part.spike.span);
    spike.seconds += part.spike.seconds;
    spike.usual_load += part.spike.usual_load;
    spike.load = spike.usual_load + (spike.seconds / to_seconds(spike.span.length()));
    spike.traits.is_routine &= part.spike.traits.is_routine;
    place_on_cpus(roster, whole);
    portraitist.describe(whole);
  }
  suspects = std::move(joined);
}

void keep_busiest_program(const Roster& roster, Suspect& suspect) {
  std::map<uint32_t, size_t> ticks;
  for (const Sighting& one : suspect.seen) ++ticks[roster.program_of(one.task.thread)];
  suspect.program =
      std::ranges::max_element(ticks, {}, [](const auto& entry) { return entry.second; })->first;
  std::erase_if(suspect.seen,
                [&](const Sighting& one) { return roster.program_of(one.task.thread) != suspect.program; });
}

/// A busy host has thousands of spikes of its jobs in a stretch. Only the largest of each can be a cause.
void drop_stacks_of_lesser_jobs(std::vector<Spike>& spikes) {
  constexpr size_t kMostWithStacks = 8;
  std::ranges::stable_sort(spikes, std::greater(), &Spike::seconds);
  std::map<std::pair<std::string_view, std::string_view>, size_t> counts;
  for (Spike& spike : spikes) {
    if (!spike.traits.is_resident &&
        ++counts[{spike.process, spike.traits.is_of_language ? std::string_view(spike.function) : ""}] >
            kMostWithStacks)
      spike.stack = {};
  }
}

}  // namespace

Sighting sighting_at(const TickTable& table, size_t row, size_t slot) {
  return {table.tick(row, slot), 1, table.kind(row, slot), table.cpus()[row]};
}

void place_on_cpus(const Roster& roster, Suspect& suspect) {
  std::map<CpuId, double> weights;
  for (const Sighting& one : suspect.seen) weights[one.cpu] += one.weight;
  Spike& spike = suspect.spike;
  spike.cpu = std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; })->first;
  spike.cpus.clear();
  for (const auto& [cpu, weight] : weights) spike.cpus.push_back(cpu);
  spike.others_busy = roster.others_busy(spike.cpus, suspect.slots);
}

size_t fewest_slots(const TickTable& table) {
  return std::max<size_t>(4, (100ms + table.step() / 2) / table.step());
}

std::optional<Spike> portray_selection(const Inquiry& inquiry, const Query& query) {
  constexpr Nanos kUsualOnEachSide = 10s;
  constexpr size_t kEnoughTicks = 4000;
  Query around = query;
  around.span = {query.span.start - kUsualOnEachSide, query.span.end + kUsualOnEachSide};
  const std::vector<SampledStretch> stretches = sampled_stretches(inquiry.recording, around);
  const auto stretch = std::ranges::max_element(
      stretches, {}, [&](const SampledStretch& one) { return one.span.clipped_to(query.span).length(); });
  StretchMemory memory;
  TickTable& table = memory.table;
  if (stretch == stretches.end() || !table.read(inquiry, query, *stretch)) return std::nullopt;
  const WaitWindow none;
  const Roster roster(memory, none);
  Suspect suspect{{{}, SpikePattern::burst, query.span}, table.slots_of(query.span)};
  for (size_t row = 0; row < table.cpus().size(); ++row) {
    if (query.has_cpu(table.cpus()[row]))
      roster.busy(row).visit(suspect.slots,
                             [&](size_t slot) { suspect.seen.push_back(sighting_at(table, row, slot)); });
  }
  if (suspect.seen.empty()) return std::nullopt;
  keep_busiest_program(roster, suspect);
  suspect.spike.load = static_cast<double>(suspect.seen.size()) / static_cast<double>(suspect.slots.size());
  std::erase_if(suspect.seen, [count = size_t{0}, stride = (suspect.seen.size() / kEnoughTicks) | 1](
                                  const Sighting&) mutable { return count++ % stride != 0; });
  place_on_cpus(roster, suspect);
  Portraitist(roster, {&suspect, 1}).describe(suspect);
  suspect.spike.traits.is_new_code &= 10 * suspect.slots.size() < 8 * table.all().size();
  return std::move(suspect.spike);
}

std::vector<Spike> scan_stretch(const Inquiry& inquiry, const Query& query, const SampledStretch& stretch,
                                StretchMemory& memory, const TrackTap& tap) {
  if (!memory.table.read(inquiry, query, stretch, tap)) return {};
  memory.table.judge_stacks();
  // A sample of another kind or stack counts as idle here, and that is no stop.
  const bool seeks_quiet = query.kinds == kBusyKinds && !query.filters_stacks();
  Query on_all_cpus = while_running(query);
  on_all_cpus.cpus.clear();
  WaitWindow waits = seeks_quiet ? read_own_waits(inquiry, on_all_cpus, stretch.span) : WaitWindow();
  judge_waits(waits);
  inquiry.throw_if_stopped();

  const Roster roster(memory, waits);
  std::vector<Suspect> suspects = scan_cores(roster);
  scan_programs(roster, suspects);
  if (seeks_quiet) {
    scan_quiet(roster, suspects);
    scan_silences(roster, suspects);
  }
  inquiry.throw_if_stopped();

  Portraitist portraitist(roster, suspects);
  for (Suspect& suspect : suspects) portraitist.describe(suspect);
  join_waits_in_one_function(suspects, portraitist, roster);
  const VictimFinder victims(roster);
  std::vector<Spike> spikes;
  for (Suspect& suspect : suspects) {
    if (!suspect.waits.empty())
      suspect.spike.waker =
          portraitist.waker_in(sightings_behind(roster, suspect), suspect.spike.is_in_queue());
    suspect.spike.held_up = victims.held_up_by(suspect);
    spikes.push_back(std::move(suspect.spike));
  }
  drop_stacks_of_lesser_jobs(spikes);
  return spikes;
}

}  // namespace corescope
