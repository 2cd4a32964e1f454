#include "analysis/spikes/programs.h"

#include <fmt/format.h>

#include <numeric>

#include "analysis/recording/code_owners.h"

namespace corescope {
namespace {

/// A process that is seen so seldom and so briefly has no load to speak of. Only many of them have.
constexpr uint32_t kMostFleetingTicks = 4;
constexpr Nanos kLongestFleeting = 300ms;
constexpr double kResidentShare = 0.75;

struct ProcessLife {
  uint32_t ticks = 0;
  std::optional<WallInterval> span;
  bool has_threads = false;
  std::vector<uint32_t> stacks;  ///< A few.

  void add(WallInterval seen, uint32_t stack) {
    constexpr size_t kEnoughStacks = 4;
    span = seen.joined_with(span.value_or(seen));
    if (stacks.size() < kEnoughStacks) stacks.push_back(stack);
  }
  Nanos length() const { return span ? span->length() : 0ns; }

  bool runs_a_script(const StretchNames& names) const {
    bool has_any = false;
    for (const uint32_t stack : stacks)
      names.walk(stack,
                 [&](uint32_t function) { has_any = has_any || is_of_a_language(names.label(function)); });
    return has_any;
  }
};

}  // namespace

std::string without_digits(std::string name) {
  std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
  return name;
}

Roster::Roster(StretchMemory& memory, const WaitWindow& waits) : table_(memory.table), waits_(waits) {
  number_waits(memory.table.names());
  sort_threads();
  for (const NumberedWait& wait : numbered_) {
    if (wait.seen->is_selected) programs_[program_of(wait.waiter.thread)].waits.push_back(wait);
    if (wait.waker.thread != 0) programs_[program_of(wait.waker.thread)].wakeups.push_back(&wait);
  }
  for (uint32_t row = 0; row < table_.cpus().size(); ++row) {
    const TickBits& own = present_by_row_.emplace_back(table_.bits(row, TickFlag::present));
    present_.words.resize(own.words.size());
    std::ranges::transform(present_.words, own.words, present_.words.begin(), std::bit_or());
    busy_by_row_.push_back(table_.bits(row, TickFlag::busy));
  }
  sort_ticks(memory.by_program);
}

void Roster::sort_ticks(std::vector<ProgramTick>& room) {
  // A later sample may have taken a counted tick's slot, so a program need not fill its part.
  std::vector<size_t> firsts(programs_.size() + 1);
  for (uint32_t thread = 0; thread < program_of_.size(); ++thread)
    firsts[program_of(thread) + 1] += table_.use_of(thread).ticks;
  std::partial_sum(firsts.begin(), firsts.end(), firsts.begin());
  room.resize(std::max(room.size(), firsts.back()));
  std::vector<size_t> ends = firsts;
  for (uint32_t row = 0; row < busy_by_row_.size(); ++row) {
    table_.visit_ticks(row, busy_by_row_[row], [&](size_t slot, BusyTick tick) {
      const uint32_t program = program_of(tick.thread);
      const uint32_t is_rare = table_.traits(tick.stack).is_rare;
      room[ends[program]++] = {static_cast<uint32_t>(slot), row & 0x7fffffff, is_rare & 1U};
      if (is_rare != 0) ++programs_[program].rare_ticks;
    });
  }
  for (size_t program = 0; program < programs_.size(); ++program)
    programs_[program].ticks = std::span(room).subspan(firsts[program], ends[program] - firsts[program]);
}

void Roster::number_waits(StretchNames& names) {
  absl::flat_hash_map<const WaitOrigin*, const StretchNames::Part*> parts;
  // Segments are read in no fixed order, and numbers decide between equals.
  std::vector<const WaitOrigin*> origins;
  origins.reserve(waits_.origins.size());
  for (const WaitOrigin& origin : waits_.origins) origins.push_back(&origin);
  std::ranges::sort(origins, {}, &WaitOrigin::segment);
  for (const WaitOrigin* origin : origins) parts[origin] = &names.part_of(origin->dictionary);
  numbered_.reserve(waits_.waits.size());
  for (const SeenWait& wait : waits_.waits) {
    const StretchNames::Part& part = *parts.at(wait.origin);
    const auto number = [&part](ThreadStack task) {
      return BusyTick{part.stack(task.stack), part.thread(task.thread)};
    };
    numbered_.push_back(
        {&wait, number(wait.stored.waiter), wait.stored.waker ? number(*wait.stored.waker) : BusyTick{}});
  }
}

void Roster::sort_threads() {
  const std::vector<NamedThread>& threads = table_.names().threads();
  const WallInterval stretch = table_.span_of(table_.all());
  absl::flat_hash_map<Pid, ProcessLife> lives;
  for (uint32_t number = 0; number < threads.size(); ++number) {
    const ThreadUse use = table_.use_of(number);
    ProcessLife& life = lives[threads[number].pid];
    life.ticks += use.ticks;
    life.has_threads = life.has_threads || threads[number].tid != threads[number].pid;
    if (use.ticks != 0) life.add(table_.span_of({use.first, use.last + size_t{1}}), use.stack);
  }
  // An entry with no time of its own may name a thread that has long ended.
  for (const NumberedWait& wait : numbered_) {
    if (wait.seen->span.overlaps(stretch))
      lives[threads[wait.waiter.thread].pid].add(wait.seen->span.clipped_to(stretch), wait.waiter.stack);
  }
  const Nanos resident_life = std::min<Nanos>(1min, scaled(stretch.length(), kResidentShare));

  absl::flat_hash_map<std::pair<std::string, std::string>, uint32_t> numbers;
  for (const NamedThread& thread : threads) {
    const ProcessLife& life = lives[thread.pid];
    const bool is_fleeting =
        thread.pid > 0 && life.ticks <= kMostFleetingTicks && life.length() <= kLongestFleeting;
    const bool is_one_process = thread.pid > 0 && life.length() >= resident_life &&
                                (life.has_threads || life.runs_a_script(table_.names()));
    const std::string name =
        fmt::format("{}/{}", is_one_process ? thread.pid : 0, without_digits(thread.process));
    const auto [entry, added] =
        numbers.try_emplace({is_fleeting ? "" : name, thread.cgroup}, programs_.size());
    if (added) programs_.push_back({thread.cgroup, is_fleeting, is_one_process});
    program_of_.push_back(entry->second);
    Program& program = programs_[entry->second];
    program.life = std::max(program.life, life.length());
    program.is_resident = program.life >= resident_life;
  }
}

std::optional<double> Roster::others_busy(std::span<const CpuId> cpus, SlotRange slots) const {
  size_t busy = 0;
  size_t present = 0;
  for (size_t row = 0; row < table_.cpus().size(); ++row) {
    if (std::ranges::binary_search(cpus, table_.cpus()[row])) continue;
    busy += busy_by_row_[row].count(slots);
    present += present_by_row_[row].count(slots);
  }
  if (present == 0) return std::nullopt;
  return static_cast<double>(busy) / static_cast<double>(present);
}

SlotSeries Roster::load_of(const Program& program, bool only_rare) const {
  SlotSeries series(table_.all().end);
  for (const ProgramTick& tick : program.ticks) series[tick.slot] += !only_rare || tick.is_rare != 0 ? 1 : 0;
  return series;
}

}  // namespace corescope
