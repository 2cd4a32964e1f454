// What each program ran, against its own usual. That holds on whichever cores it ran, and however busy those
// are.
#include <map>

#include "analysis/spikes/scans.h"

namespace corescope {
namespace {

/// A swell's evidence, over the dispersion of its program's load. Swells are sought at every tick of every
/// program, and the dispersion of a light one is known only roughly.
constexpr double kLeastSwellEvidence = 22;
constexpr double kUsualQuantile = 0.25;

double overlap_of(SlotRange one, SlotRange other) {
  if (!one.overlaps(other)) return 0;
  return static_cast<double>(std::min(one.end, other.end) - std::max(one.first, other.first)) /
         static_cast<double>(std::max(one.end, other.end) - std::min(one.first, other.first));
}

/// The time that each thread ran beyond its usual. One that only moved here keeps a little.
std::map<uint32_t, double> excess_by_thread(const TickTable& table, const Suspect& suspect) {
  std::map<uint32_t, double> threads;
  for (const Sighting& one : suspect.seen) threads[one.task.thread] += one.weight;
  const size_t outside = table.all().size() - suspect.slots.size();
  if (!suspect.spike.is_of_load() || outside < suspect.slots.size() / 4) return threads;
  for (auto& [thread, ticks] : threads) {
    const double elsewhere = std::max(0.0, table.use_of(thread).ticks - ticks);
    const double expected =
        elsewhere * static_cast<double>(suspect.slots.size()) / static_cast<double>(outside);
    ticks = std::max(ticks - expected, ticks / 20);
  }
  return threads;
}

/// Keeps the sightings of the program that added most, and of that only the threads that took part.
void settle_on_program(const Roster& roster, Suspect& suspect) {
  if (suspect.seen.empty()) return;
  std::map<uint32_t, double> threads = excess_by_thread(roster.table(), suspect);
  std::map<uint32_t, std::pair<double, double>> programs;
  for (const auto& [thread, excess] : threads) {
    auto& [sum, most] = programs[roster.program_of(thread)];
    std::tie(sum, most) = std::pair(sum + excess, std::max(most, excess));
  }
  const auto& [program, figures] =
      *std::ranges::max_element(programs, {}, [](const auto& entry) { return entry.second; });
  suspect.program = program;
  std::erase_if(suspect.seen, [&, least = figures.second / 4](const Sighting& one) {
    return roster.program_of(one.task.thread) != suspect.program || threads[one.task.thread] < least;
  });
}

class ProgramScan {
 public:
  /// `of_cores` are the spikes of single cores that are this program's.
  ProgramScan(const Roster& roster, uint32_t number, std::vector<Suspect> of_cores)
      : roster_(roster),
        table_(roster.table()),
        program_(roster.programs()[number]),
        load_(roster.load_of(program_)),
        usual_(usual_load()),
        suspects_(std::move(of_cores)) {}

  std::vector<Suspect> run() && {
    const Swells of_load = swells_of(load_, usual_);
    for (const Swell& swell : of_load.real) add(swell, /*is_of_load=*/true);
    // A job goes through its phases, and each is new.
    if (program_.is_resident && program_.rare_ticks >= fewest_slots(table_)) {
      const SlotSeries rare = roster_.load_of(program_, /*only_rare=*/true);
      for (const Swell& swell : swells_of(rare, usual_level(rare, roster_.present(), kUsualQuantile)).real) {
        if (std::ranges::none_of(suspects_, [&](const Suspect& one) { return stands_for(one, swell); }))
          add(swell, /*is_of_load=*/false);
      }
    }
    for (Suspect& suspect : suspects_) compare_with_usual(suspect, of_load.faint);
    return std::move(suspects_);
  }

 private:
  /// A job that comes and goes has no usual load, however long it stays.
  UsualLevel usual_load() const {
    const bool comes_and_goes =
        !program_.is_resident && !program_.is_fleeting && is_often_absent(load_, kUsualQuantile);
    return comes_and_goes ? UsualLevel() : usual_level(load_, roster_.present(), kUsualQuantile);
  }

  Swells swells_of(const SlotSeries& series, const UsualLevel& usual) const {
    const auto is_real = [&](const Swell& swell) {
      return swell.excess() >= std::max(swell.expected, static_cast<double>(fewest_slots(table_))) &&
             swell.evidence() >= kLeastSwellEvidence * usual.dispersion;
    };
    // Each run of a job is one, however many there are.
    return find_swells(series, roster_.present(), usual.mean, {is_real, program_.is_resident});
  }

  double slots_in(double seconds) const { return seconds / to_seconds(table_.step()); }

  /// A change of code within a much longer spike is an event of its own.
  bool stands_for(const Suspect& suspect, const Swell& change) const {
    return suspect.slots.overlaps(change.slots) && suspect.spike.pattern != SpikePattern::stall &&
           (4 * change.slots.size() > suspect.slots.size() || table_.span_of(suspect.slots).length() < 2s) &&
           slots_in(suspect.spike.seconds) > change.excess() / 2;
  }

  /// Spikes of cores say more, if they have its time and most of its load. Otherwise they are its pieces.
  void add(const Swell& swell, bool is_of_load) {
    const auto is_piece = [&](const Suspect& other) {
      const double own = slots_in(other.spike.seconds);
      return other.slots.overlaps(swell.slots) && !other.spike.is_waiting() && other.spike.load == 0 &&
             other.slots.size() < 3 * swell.slots.size() &&
             own < kStandsOutFactor * swell.density() * static_cast<double>(other.slots.size());
    };
    double covered = 0;
    for (const Suspect& other : suspects_) {
      if (is_piece(other) && (other.spike.is_of_load() || !is_of_load) &&
          overlap_of(other.slots, swell.slots) >= 0.8)
        covered += slots_in(other.spike.seconds);
    }
    if (covered >= 0.7 * swell.excess()) return;
    std::erase_if(suspects_, is_piece);
    suspects_.push_back(suspect_of(swell, is_of_load));
  }

  /// Sorted by slot, since a program may have many swells.
  std::span<const ProgramTick> ticks_in(SlotRange slots) {
    if (by_slot_.empty()) {
      std::vector<uint32_t> next(load_.size() + 1);
      for (size_t slot = 0; slot < load_.size(); ++slot)
        next[slot + 1] = next[slot] + static_cast<uint32_t>(load_[slot]);
      by_slot_.resize(program_.ticks.size());
      for (const ProgramTick& tick : program_.ticks) by_slot_[next[tick.slot]++] = tick;
    }
    return {std::ranges::lower_bound(by_slot_, slots.first, {}, &ProgramTick::slot),
            std::ranges::lower_bound(by_slot_, slots.end, {}, &ProgramTick::slot)};
  }

  Suspect suspect_of(const Swell& swell, bool is_of_load) {
    constexpr size_t kEnoughTicks = 2000;
    Suspect suspect{
        {{}, is_of_load ? SpikePattern::burst : SpikePattern::stack_change, table_.span_of(swell.slots)},
        swell.slots};
    const size_t stride = (static_cast<size_t>(swell.amount) / kEnoughTicks) | 1;
    size_t count = 0;
    for (const ProgramTick& tick : ticks_in(swell.slots)) {
      if ((is_of_load || tick.is_rare != 0) && count++ % stride == 0)
        suspect.seen.emplace_back(sighting_at(table_, tick.row, tick.slot)).weight =
            static_cast<float>(stride);
    }
    settle_on_program(roster_, suspect);
    place_on_cpus(roster_, suspect);
    Spike& spike = suspect.spike;
    const auto slots = static_cast<double>(swell.slots.size());
    spike.load = swell.amount / slots;
    // Of the cores that it would fill, so that it is at most 1.
    const double cores = std::max(1.0, std::ceil(spike.load - 0.05));
    spike.share = std::min(1.0, spike.load / cores);
    spike.usual = swell.expected / slots / cores;
    spike.seconds = swell.excess() * to_seconds(table_.step());
    spike.pattern = pattern_of(suspect, is_of_load);
    return suspect;
  }

  static SpikePattern pattern_of(const Suspect& suspect, bool is_of_load) {
    const auto share = [&suspect](const auto& test) {
      return static_cast<double>(std::ranges::count_if(suspect.seen, test)) /
             static_cast<double>(suspect.seen.size());
    };
    if (is_of_load) {
      const uint32_t first = suspect.seen.front().task.thread;
      const bool hops = share([&](const Sighting& one) { return one.task.thread == first; }) == 1 &&
                        share([&](const Sighting& one) { return one.cpu == suspect.spike.cpu; }) < 0.8;
      return hops ? SpikePattern::hopping : SpikePattern::burst;
    }
    if (share([](const Sighting& one) { return one.kind == SampleKind::softirq; }) > 0.5)
      return SpikePattern::softirq;
    return share([](const Sighting& one) { return one.kind == SampleKind::kernel; }) > 0.5
               ? SpikePattern::kernel
               : SpikePattern::stack_change;
  }

  void compare_with_usual(Suspect& suspect, std::span<const Swell> faint) const {
    Spike& spike = suspect.spike;
    spike.traits.is_resident = program_.is_resident;
    if (spike.is_waiting()) return;
    const auto slots = static_cast<double>(suspect.slots.size());
    // Ticks that its CPU missed say nothing either way.
    const auto sampled =
        static_cast<double>(roster_.present(table_.row_of(spike.cpu).value()).count(suspect.slots));
    spike.load = sum_of(load_, suspect.slots) / std::max(sampled, slots / 2);
    spike.usual_load = usual_.mean;
    // A core is also full when a thread has only moved to it, or when several programs meet there.
    const double added = (spike.load - spike.usual_load) * to_seconds(spike.span.length());
    const bool is_always = 10 * suspect.slots.size() > 9 * table_.all().size();
    if (spike.is_of_load() && !is_always && added < spike.seconds / 3) {
      spike.seconds = std::max(added, spike.seconds / 10);
      spike.traits.is_routine = true;
    }
    if (!spike.is_of_load() && !program_.is_resident && spike.pattern != SpikePattern::softirq)
      spike.traits.is_routine = true;
    const auto likes = std::ranges::count_if(faint, [&](const Swell& other) {
      return kStandsOutFactor * other.excess() >= slots_in(spike.seconds);
    });
    spike.traits.faint_likes = static_cast<uint8_t>(std::min<ptrdiff_t>(likes, UINT8_MAX));
  }

  const Roster& roster_;
  const TickTable& table_;
  const Program& program_;
  SlotSeries load_;
  UsualLevel usual_;
  std::vector<ProgramTick> by_slot_;
  std::vector<Suspect> suspects_;
};

/// In a cgroup that runs one job after another, such as a build, a new program is no news. Only more load is.
void judge_by_cgroups(const Roster& roster, std::vector<Suspect>& suspects) {
  struct CgroupLoad {
    size_t of_jobs = 0, of_services = 0;
    std::vector<Suspect*> jobs;
  };
  std::map<std::string_view, CgroupLoad> cgroups;
  for (const Program& program : roster.programs()) {
    CgroupLoad& own = cgroups[program.cgroup];
    (program.is_resident ? own.of_services : own.of_jobs) += program.ticks.size();
  }
  for (Suspect& suspect : suspects) {
    const Program& program = roster.programs()[suspect.program];
    if (!program.is_resident && suspect.spike.is_of_load()) cgroups[program.cgroup].jobs.push_back(&suspect);
  }
  // Where all that works is in one cgroup, that is only the host, whose load cannot rise once it is full.
  const auto working = std::ranges::count_if(cgroups, [](const auto& entry) {
    return entry.first.size() > 1 && entry.second.of_jobs + entry.second.of_services >= 10;
  });
  for (const auto& [cgroup, own] : cgroups) {
    if (working < 2 || own.jobs.empty() || cgroup.size() <= 1 || 10 * own.of_services > own.of_jobs) continue;
    SlotSeries load(roster.table().all().end);
    for (const Program& program : roster.programs()) {
      if (program.cgroup != cgroup) continue;
      for (const ProgramTick& tick : program.ticks) ++load[tick.slot];
    }
    const double usual = usual_level(load, roster.present(), 0.5).mean;
    for (Suspect* job : own.jobs) {
      const double added = (sum_of(load, job->slots) / static_cast<double>(job->slots.size())) - usual;
      job->spike.traits.is_routine |= added < job->spike.load / 2;
    }
  }
}

}  // namespace

void scan_programs(const Roster& roster, std::vector<Suspect>& suspects) {
  std::vector<std::vector<Suspect>> by_program(roster.programs().size());
  for (Suspect& suspect : suspects) {
    settle_on_program(roster, suspect);
    by_program[suspect.program].push_back(std::move(suspect));
  }
  suspects.clear();
  for (uint32_t number = 0; number < by_program.size(); ++number) {
    if (by_program[number].empty() && roster.programs()[number].ticks.size() < fewest_slots(roster.table()))
      continue;
    std::ranges::move(ProgramScan(roster, number, std::move(by_program[number])).run(),
                      std::back_inserter(suspects));
  }
  judge_by_cgroups(roster, suspects);
}

}  // namespace corescope
