// What single cores did, against their own usual.
#include <map>
#include <numeric>

#include "analysis/spikes/runs.h"
#include "analysis/spikes/scans.h"

namespace corescope {
namespace {

template <class Key, class Count>
Key most_counted(const std::map<Key, Count>& counts) {
  return counts.empty() ? Key{}
                        : std::ranges::max_element(counts, {}, &std::pair<const Key, Count>::second)->first;
}

/// A long spike is known well enough from some of its ticks.
class TickPicker {
 public:
  TickPicker(const TickTable& table, SlotRange slots)
      : table_(table), stride_((slots.size() / kEnough) | 1) {}

  void add(size_t row, size_t slot) {
    if (count_++ % stride_ == 0)
      seen.emplace_back(sighting_at(table_, row, slot)).weight = static_cast<float>(stride_);
  }

  std::vector<Sighting> seen;

 private:
  static constexpr size_t kEnough = 500;

  const TickTable& table_;
  size_t stride_;
  size_t count_ = 0;
};

struct CoreLoad {
  const TickBits& present;
  const TickBits& busy;
  double usual = 0;
};

/// What the scans of all cores and threads of one table share.
struct MachineLoad {
  explicit MachineLoad(const Roster& roster)
      : roster(roster), table(roster.table()), fewest_hits(fewest_slots(table)) {
    std::vector<double> usuals;
    for (size_t row = 0; row < table.cpus().size(); ++row) {
      CoreLoad& core = cores.emplace_back(CoreLoad{roster.present(row), roster.busy(row)});
      usuals.push_back(core.usual = usual_share({core.busy, core.present, core.present}, table.all()));
    }
    std::ranges::sort(usuals);
    median = usuals[(usuals.size() - 1) / 2];
  }

  /// What is always full has no baseline of its own, and is held against a quiet machine.
  double baseline_for(double usual) const { return usual > 0.85 && median <= kQuietShare ? median : usual; }

  Suspect spike_at(SpikePattern pattern, size_t row, SlotRange slots, double share, double usual) const {
    Spike spike{{}, pattern, table.span_of(slots), table.cpus()[row], {table.cpus()[row]}, share, usual};
    spike.others_busy = roster.others_busy(spike.cpus, slots);
    spike.seconds = to_seconds(spike.span.length()) * std::max(0.0, share - usual);
    return {std::move(spike), slots};
  }

  const Roster& roster;
  const TickTable& table;
  size_t fewest_hits;
  std::vector<CoreLoad> cores;
  double median = 0;
};

class CoreScan {
 public:
  /// `by_function` is all zero before and after. Its one pass over the ticks also adds them to `by_thread`.
  CoreScan(const MachineLoad& machine, size_t row, std::vector<uint32_t>& by_function,
           std::span<TickBits> by_thread)
      : machine_(machine),
        table_(machine.table),
        row_(row),
        core_(machine.cores[row]),
        by_function_(by_function),
        kernel_(table_.bits(row, TickFlag::kernel)),
        softirq_(table_.bits(row, TickFlag::softirq)),
        rare_{std::vector<uint64_t>(kernel_.words.size())},
        repeated_(rare_) {
    leaves_.reserve(core_.busy.count(table_.all()));
    table_.visit_ticks(row, core_.busy, [&](size_t slot, BusyTick tick) {
      if (TickBits& own = by_thread[tick.thread]; !own.words.empty()) own.set(slot);
      const StackTraits traits = table_.traits(tick.stack);
      rare_.set(slot, traits.is_rare != 0);
      leaves_.emplace_back(static_cast<uint32_t>(slot), uint32_t{traits.leaf});
      ++by_function_[traits.leaf];
    });
    // The same function twice in a row, unless it is what this core mostly does.
    for (size_t place = 1; place < leaves_.size(); ++place) {
      const auto [slot, leaf] = leaves_[place];
      if (leaf != leaves_[place - 1].second || leaf == 0 ||
          by_function_[leaf] > table_.all().size() * 45 / 100)
        continue;
      repeated_.set(slot);
      repeated_.set(leaves_[place - 1].first);
    }
  }
  CoreScan(const CoreScan&) = delete;
  ~CoreScan() {
    for (const auto& [slot, leaf] : leaves_) by_function_[leaf] = 0;
  }

  void add_spikes(std::vector<Suspect>& spikes) const {
    const double usual = machine_.baseline_for(core_.usual);
    std::vector<Candidate> candidates = changes_in(table_.all());
    for (const TickRun& run : find_runs({core_.busy, core_.present, core_.present}, table_.all(),
                                        {4, {}, machine_.fewest_hits, usual})) {
      // The load of a half-busy core swells and ebbs by itself, and counts only when the core is full.
      if (share_of(core_.busy, core_.present, run.slots) >= std::clamp(usual + 0.5, kSaturatedShare, 0.95))
        candidates.push_back({run, &core_.busy});
    }
    for (const Candidate& found : strongest(std::move(candidates))) {
      const SlotRange slots = found.run.slots;
      const double busy = share_of(core_.busy, core_.present, slots);
      const bool is_load =
          found.hits == &core_.busy || (busy >= kSaturatedShare && busy >= core_.usual + kQuietShare);
      spikes.push_back(is_load ? load_spike(found, busy, usual) : change_spike(found, table_.all()));
      if (!is_load || table_.span_of(slots).length() < 2s) continue;
      // A long spike is the baseline of what changes inside it.
      for (const Candidate& inner : strongest(changes_in(slots))) {
        if (inner.run.slots.size() < slots.size() / 2) spikes.push_back(change_spike(inner, slots));
      }
    }
    add_stalls(spikes);
  }

 private:
  struct Candidate {
    TickRun run;
    const TickBits* hits = nullptr;
  };

  std::vector<Candidate> changes_in(SlotRange range) const {
    std::vector<Candidate> candidates;
    for (const TickBits* hits : {&kernel_, &softirq_, &rare_, &repeated_}) {
      const TickLayer layer{*hits, core_.busy, core_.present};
      const double usual = usual_share(layer, range);
      for (const RunRule& rule :
           {RunRule{4, {}, machine_.fewest_hits, usual}, RunRule{16, 0.15F, machine_.fewest_hits, usual}}) {
        for (const TickRun& run : find_runs(layer, range, rule)) candidates.push_back({run, hits});
      }
    }
    return candidates;
  }

  /// Of those that overlap, the one with the most evidence; but a part never stands for a longer saturation.
  std::vector<Candidate> strongest(std::vector<Candidate> candidates) const {
    const auto strength = [this](const Candidate& one) {
      return one.run.evidence * (one.hits == &core_.busy && one.run.slots.size() > 50 ? 10 : 1);
    };
    std::ranges::stable_sort(candidates, std::greater(), strength);
    std::vector<Candidate> kept;
    for (const Candidate& one : candidates) {
      if (std::ranges::none_of(
              kept, [&](const Candidate& other) { return other.run.slots.overlaps(one.run.slots); }))
        kept.push_back(one);
    }
    return kept;
  }

  Suspect load_spike(const Candidate& found, double busy, double usual) const {
    Suspect suspect = machine_.spike_at(SpikePattern::burst, row_, found.run.slots, busy, usual);
    TickPicker picker(table_, found.run.slots);
    found.hits->visit(found.run.slots, [&](size_t slot) { picker.add(row_, slot); });
    suspect.seen = std::move(picker.seen);
    return suspect;
  }

  /// Its kind is that of the function that grew most, which need not be the hottest.
  Suspect change_spike(const Candidate& found, SlotRange around) const {
    const SlotRange slots = found.run.slots;
    const auto leaf_at = [this](size_t slot) -> uint32_t {
      return table_.traits(table_.tick(row_, slot).stack).leaf;
    };
    std::map<uint32_t, double> growth;
    found.hits->visit(slots, [&](size_t slot) { ++growth[leaf_at(slot)]; });
    for (auto& [leaf, ticks] : growth)
      ticks -= (by_function_[leaf] - ticks) * static_cast<double>(slots.size()) /
               static_cast<double>(around.size());
    // Some hits are only the core's usual work.
    const double least_growth = growth[most_counted(growth)] / 4;
    TickPicker picker(table_, slots);
    std::map<SampleKind, size_t> kinds;
    found.hits->visit(slots, [&](size_t slot) {
      if (growth[leaf_at(slot)] < std::min(least_growth, 4 * least_growth)) return;
      picker.add(row_, slot);
      ++kinds[table_.kind(row_, slot)];
    });
    const auto spike_of = [&](SpikePattern pattern, const TickBits& hits) {
      Suspect suspect = machine_.spike_at(pattern, row_, slots, share_of(hits, core_.present, slots),
                                          usual_share({hits, core_.present, core_.present}, around));
      suspect.seen = picker.seen;
      return suspect;
    };
    for (const auto& [pattern, kind, hits] :
         {std::tuple{SpikePattern::softirq, SampleKind::softirq, &softirq_},
          {SpikePattern::kernel, SampleKind::kernel, &kernel_}}) {
      if (most_counted(kinds) != kind) continue;
      if (Suspect one = spike_of(pattern, *hits); one.spike.share >= one.spike.usual + 0.15) return one;
    }
    return spike_of(SpikePattern::stack_change, *found.hits);
  }

  void add_stalls(std::vector<Suspect>& spikes) const {
    const TickBits missed = table_.bits(row_, TickFlag::missed);
    TickBits due = missed;
    std::ranges::transform(due.words, core_.present.words, due.words.begin(), std::bit_or());
    const TickLayer layer{missed, due, due};
    for (const auto& [slots, evidence] : find_runs(layer, table_.all(), {4, {}, machine_.fewest_hits})) {
      // With no tick on one side, sampling began or ended there.
      if (slots.first == 0 || slots.end == table_.all().end || !core_.present.has(slots.first - 1) ||
          !core_.present.has(slots.end))
        continue;
      const double share = share_of(missed, due, slots);
      if (share < kSaturatedShare) continue;
      Suspect& suspect = spikes.emplace_back(
          machine_.spike_at(SpikePattern::stall, row_, slots, share, usual_share(layer, table_.all())));
      // The late tick finds what held the CPU, or what was held up.
      core_.busy.visit({slots.first - 1, slots.end + 1},
                       [&](size_t slot) { suspect.seen.push_back(sighting_at(table_, row_, slot)); });
    }
  }

  const MachineLoad& machine_;
  const TickTable& table_;
  size_t row_;
  const CoreLoad& core_;
  std::vector<uint32_t>& by_function_;
  TickBits kernel_, softirq_, rare_, repeated_;
  std::vector<std::pair<uint32_t, uint32_t>> leaves_;
};

/// Room to note when each of the busiest threads ran, on any CPU. The others have no words.
std::vector<TickBits> room_for_threads(const MachineLoad& machine, size_t fewest_ticks) {
  constexpr size_t kMostThreads = 1024;
  const TickTable& table = machine.table;
  const std::vector<NamedThread>& threads = table.names().threads();
  std::vector<uint32_t> busiest(threads.size());
  std::iota(busiest.begin(), busiest.end(), 0);
  std::erase_if(busiest, [&](uint32_t thread) {
    return threads[thread].tid <= 0 || table.use_of(thread).ticks < fewest_ticks;
  });
  std::ranges::sort(busiest, std::greater(), [&](uint32_t thread) { return table.use_of(thread).ticks; });
  busiest.resize(std::min(busiest.size(), kMostThreads));
  std::vector<TickBits> bits(threads.size());
  for (const uint32_t thread : busiest) bits[thread].words.resize(machine.cores.front().busy.words.size());
  return bits;
}

std::optional<Suspect> hopping_spike(const MachineLoad& machine, uint32_t thread, SlotRange slots,
                                     double share, double usual) {
  TickPicker picker(machine.table, slots);
  std::map<size_t, size_t> by_row;
  size_t ticks = 0;
  for (size_t row = 0; row < machine.cores.size(); ++row) {
    machine.cores[row].busy.visit(slots, [&](size_t slot) {
      if (machine.table.tick(row, slot).thread != thread) return;
      picker.add(row, slot);
      ++by_row[row];
      ++ticks;
    });
  }
  const size_t most = most_counted(by_row);
  if (by_row[most] * 10 >= ticks * 8) return std::nullopt;
  Suspect suspect = machine.spike_at(SpikePattern::hopping, most, slots, share, usual);
  suspect.spike.cpus.clear();
  for (const auto& [row, count] : by_row) suspect.spike.cpus.push_back(machine.table.cpus()[row]);
  suspect.seen = std::move(picker.seen);
  return suspect;
}

bool is_mostly_of(const Suspect& suspect, uint32_t thread) {
  const auto own =
      std::ranges::count(suspect.seen, thread, [](const Sighting& one) { return one.task.thread; });
  return 2 * own > std::ssize(suspect.seen);
}

/// Each takes the place of the spikes that its thread made on single cores, unless those are a small part.
void add_hopping_threads(const MachineLoad& machine, std::span<const TickBits> threads, const RunRule& rule,
                         std::vector<Suspect>& spikes) {
  const TickBits& present = machine.roster.present();
  for (uint32_t thread = 0; thread < threads.size(); ++thread) {
    const TickLayer layer{threads[thread], present, present};
    if (std::ranges::none_of(layer.hits.words, [](uint64_t word) { return bits_in(word) >= 20; })) continue;
    const double usual = machine.baseline_for(usual_share(layer, machine.table.all()));
    for (const TickRun& run :
         find_runs(layer, machine.table.all(), {rule.bin, {}, rule.fewest_hits, usual})) {
      const double share = share_of(layer.hits, present, run.slots);
      auto hopping =
          share < kSaturatedShare ? std::nullopt : hopping_spike(machine, thread, run.slots, share, usual);
      if (!hopping) continue;
      const bool is_its_usual = 2 * run.slots.size() > machine.table.all().size();
      std::erase_if(spikes, [&](const Suspect& part) {
        const SpikePattern pattern = part.spike.pattern;
        return part.slots.overlaps(run.slots) && is_mostly_of(part, thread) &&
               (pattern == SpikePattern::burst || (!is_its_usual && pattern < SpikePattern::hopping));
      });
      spikes.push_back(std::move(*hopping));
    }
  }
}

}  // namespace

std::vector<Suspect> scan_cores(const Roster& roster) {
  const MachineLoad machine(roster);
  std::vector<Suspect> spikes;
  std::vector<uint32_t> by_function(roster.table().names().functions());
  const RunRule of_threads{16, {}, 4 * machine.fewest_hits};
  std::vector<TickBits> by_thread = room_for_threads(machine, of_threads.fewest_hits);
  for (size_t row = 0; row < machine.cores.size(); ++row)
    CoreScan(machine, row, by_function, by_thread).add_spikes(spikes);
  add_hopping_threads(machine, by_thread, of_threads, spikes);
  return spikes;
}

}  // namespace corescope
