#include "tests/support/generated_recording.h"

#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <random>
#include <ranges>

#include "analysis/reading/parallel.h"
#include "formats/bytes/output_file.h"
#include "formats/segment/segment_encoder.h"
#include "formats/segment/segment_name.h"
#include "tests/support/staged_recording.h"

namespace corescope {
namespace {

constexpr Nanos kGeneratedPeriod{10'110'192};
constexpr Nanos kGeneratedSegment = 5min;
constexpr uint32_t kFunctions = 12'000;
constexpr uint32_t kFirstKernelFunction = 10'000;
/// Each has its own share of the stacks, so that the machine has as many distinct ones as were asked for.
constexpr uint32_t kServices = 12;

double unit_draw(std::mt19937_64& random) { return static_cast<double>(random() >> 11) * 0x1p-53; }

struct GeneratedStack {
  std::vector<uint32_t> functions;  ///< From the root.
  SampleKind kind = SampleKind::user;
};

/// Each stack leaves an earlier one some frames below its leaf, as in a real program.
std::vector<GeneratedStack> generate_stacks(size_t count, std::mt19937_64& random) {
  std::vector<GeneratedStack> stacks;
  const auto skewed = [&](size_t below) {
    return static_cast<uint32_t>(std::pow(unit_draw(random), 3) * static_cast<double>(below));
  };
  while (stacks.size() < count) {
    GeneratedStack stack = stacks.empty() ? GeneratedStack{} : stacks[skewed(stacks.size())];
    stack.functions.resize(std::min(stack.functions.size(), 24 - size_t{skewed(20)}));
    const uint64_t draw = random() % 100;
    stack.kind = draw < 80 ? SampleKind::user : (draw < 96 ? SampleKind::kernel : SampleKind::softirq);
    for (const size_t depth = 27 + (random() % 7); stack.functions.size() < depth;) {
      const bool in_kernel = stack.kind != SampleKind::user && stack.functions.size() >= 24;
      stack.functions.push_back(in_kernel ? kFirstKernelFunction + skewed(kFunctions - kFirstKernelFunction)
                                          : skewed(kFirstKernelFunction));
    }
    stacks.push_back(std::move(stack));
  }
  return stacks;
}

struct CoreHabit {
  double load = 0;
  double mean_run = 1;  ///< In ticks.
  double drift = 0;     ///< Of the load, in a slow wave.
  double wave = 60;     ///< In seconds.
  Nanos phase{};
};

struct Plant {
  Spike spike;
  double density = 1;
  Nanos dwell = 1h;
  uint32_t stack = 0;
};

class Generator {
 public:
  explicit Generator(const GeneratedRecording& plan)
      : plan_(plan),
        random_(plan.fleet_seed.value_or(plan.seed)),
        stacks_(generate_stacks(plan.stacks, random_)) {
    if (plan.fleet_seed) random_.seed(plan.seed);
    const double level = std::array{0.3, 0.02, 0.1, 0.5}[plan.seed % 4];
    for (size_t cpu = 0; cpu < plan.cpus; ++cpu) {
      // One core in eight is busy anyway.
      cores_.push_back({cpu % 8 == 7 ? 0.8 : level * (0.3 + unit_draw(random_)), 1 + (3 * unit_draw(random_)),
                        cpu % 8 == 7 ? 0 : 0.4 * unit_draw(random_), 20 + (200 * unit_draw(random_)),
                        scaled(kGeneratedPeriod, unit_draw(random_))});
    }
    for (size_t place = 0; place < 1 << 18; ++place)
      popular_.push_back(static_cast<uint32_t>(std::pow(unit_draw(random_), 3) *
                                               std::floor(static_cast<double>(plan.stacks) / kServices)));
    for (size_t number = 0; number < plan.spikes; ++number) plant(number);
  }

  void write_segment(const std::string& folder, size_t number) const;

  std::vector<Plant> plants;

 private:
  class Names;

  void plant(size_t number) {
    using enum SpikePattern;
    // It has no waits, and so nothing goes quiet.
    const auto pattern = id_at<SpikePattern>((number + plan_.seed) % index_of(quiet));
    const auto between = [this](Nanos least, Nanos most) {
      return least + scaled(most - least, unit_draw(random_));
    };
    const bool on_busy_core = pattern == kernel || pattern == softirq || pattern == stack_change;
    const size_t first = random_() % (plan_.cpus / 8) * 8;
    const auto cpu = id_at<CpuId>(first + (on_busy_core ? 7 : random_() % 4));
    const Nanos room = plan_.length / static_cast<int64_t>(plan_.spikes);
    const WallTime start = kStagedStart + (static_cast<int64_t>(number) * room) + between(1s, room - 6s);
    const std::array<Nanos, 7> lengths = {
        between(1s, 4s),    150ms,           between(400ms, 1s), between(400ms, 1s),
        between(500ms, 3s), between(1s, 4s), between(200ms, 1s)};
    Plant added{{{}, pattern, {start, start + lengths[index_of(pattern)]}, cpu, {cpu}},
                1,
                1h,
                static_cast<uint32_t>(stacks_.size())};
    if (pattern == kernel || pattern == softirq) added.density = 0.4 + (0.6 * unit_draw(random_));
    if (pattern == hopping) {
      added.dwell = between(30ms, 250ms);
      for (size_t more = 1; more < 4; ++more) added.spike.cpus.push_back(id_at<CpuId>(index_of(cpu) + more));
    }
    // Every other one runs a function that the machine also runs at other times.
    GeneratedStack stack{stacks_[random_() % (plan_.fleet_seed ? 8 : stacks_.size())].functions,
                         SampleKind::user};
    stack.functions.resize(24);
    if (pattern == kernel || pattern == softirq)
      stack.kind = pattern == kernel ? SampleKind::kernel : SampleKind::softirq;
    const uint32_t known =
        (stack.kind == SampleKind::user ? 0 : kFirstKernelFunction) + static_cast<uint32_t>(random_() % 50);
    stack.functions.push_back(
        random_() % 2 == 0 && added.density == 1 ? known : kFunctions + static_cast<uint32_t>(number));
    added.spike.function = pattern == stall ? "" : fmt::format("function_{}", stack.functions.back());
    stacks_.push_back(std::move(stack));
    plants.push_back(std::move(added));
  }

  struct CoreState {
    std::mt19937_64 random;
    WallTime due;
    bool is_busy = false;
    uint32_t thread = 0;
  };
  void add_second(size_t cpu, CoreState& state, Names& names, Block& block) const;

  const GeneratedRecording& plan_;
  std::mt19937_64 random_;
  std::vector<GeneratedStack> stacks_;
  std::vector<uint32_t> popular_;
  std::vector<CoreHabit> cores_;
};

/// Enters stacks and threads in one segment's dictionary when they are first used.
class Generator::Names {
 public:
  explicit Names(const std::vector<GeneratedStack>& stacks) : stacks_(stacks), ids_(stacks.size()) {
    const FrameId idle = frame(kFunctions - 1);
    idle_ = {{},
             kGeneratedPeriod.count(),
             builder.intern_thread({0, 0, "swapper", "swapper"}),
             builder.intern_stack({&idle, 1}, StackEnd::complete, hint_),
             SampleKind::idle};
  }

  const Sample& idle() const { return idle_; }
  Sample busy(uint32_t thread, uint32_t stack) {
    if (thread >= threads_.size()) threads_.resize(thread + 1);
    if (!threads_[thread]) {
      const auto service = static_cast<Pid>(thread % kServices);
      const std::string name = fmt::format("service-{}", service);
      threads_[thread] = builder.intern_thread({100 + service, 1000 + static_cast<Pid>(thread), name, name,
                                                builder.intern_cgroup("/system.slice/" + name + ".service")});
    }
    if (!ids_[stack]) {
      std::vector<FrameId> frames;
      for (const uint32_t function : stacks_[stack].functions | std::views::reverse)
        frames.push_back(frame(function));
      ids_[stack] = builder.intern_stack(frames, StackEnd::complete, hint_);
    }
    return {{},
            idle_.weight,
            threads_[thread].value_or(ThreadId{}),
            ids_[stack].value_or(StackId{}),
            stacks_[stack].kind};
  }

  DictionaryBuilder builder;

 private:
  FrameId frame(uint32_t function) {
    const auto [entry, added] = frames_.try_emplace(function);
    if (!added) return entry->second;
    const ModuleId module =
        builder.intern_module(function >= kFirstKernelFunction ? Module{ModuleKind::kernel, "[kernel]", ""}
                                                               : Module{ModuleKind::elf, "/bin/service", ""});
    const uint64_t start = uint64_t{function + 1} << 8;
    return entry->second = builder.add_frame(
               builder.intern_function(module, start, fmt::format("function_{}", function)), start + 4);
  }

  const std::vector<GeneratedStack>& stacks_;
  std::vector<std::optional<StackId>> ids_;
  std::vector<std::optional<ThreadId>> threads_;
  absl::flat_hash_map<uint32_t, FrameId> frames_;
  StackHint hint_;
  Sample idle_;
};

void Generator::add_second(size_t cpu, CoreState& state, Names& names, Block& block) const {
  const ClockPair clock{kStagedBoot, kStagedStart};
  const WallInterval second = clock.to_wall(block.span);
  const CoreHabit& habit = cores_[cpu];
  const double load = habit.load * (1 + (habit.drift * std::sin(to_seconds(second.start - kStagedStart) * 2 *
                                                                std::numbers::pi / habit.wave)));
  const double stops = std::min(1 / habit.mean_run, 1 - load);
  const double starts = stops * load / (1 - load);
  std::vector<const Plant*> here;
  for (const Plant& one : plants) {
    if (one.spike.span.overlaps(second) && std::ranges::count(one.spike.cpus, id_at<CpuId>(cpu)) != 0)
      here.push_back(&one);
  }
  // Now and then the recorder loses half a second.
  const WallInterval lost = here.empty() && state.random() % 1000 == 0
                                ? WallInterval{second.start, second.start + 500ms}
                                : WallInterval{};
  if (!lost.empty()) block.gaps.push_back({id_at<CpuId>(cpu), GapReason::ring_full, clock.to_mono(lost), 50});
  Track& track = block.tracks.emplace_back(Track{id_at<CpuId>(cpu), {}, {}});
  for (; state.due < second.end; state.due += kGeneratedPeriod) {
    const uint64_t bits = state.random();
    if (static_cast<double>(bits >> 40) * 0x1p-24 < (state.is_busy ? stops : starts)) {
      state.is_busy = !state.is_busy;
      state.thread = static_cast<uint32_t>((cpu * plan_.threads_on_a_core) +
                                           ((bits >> 30) % (2 * plan_.threads_on_a_core)));
    }
    Sample sample = state.is_busy ? names.busy(state.thread, (popular_[bits % popular_.size()] * kServices) +
                                                                 (state.thread % kServices))
                                  : names.idle();
    bool is_missed = (bits >> 20) % 512 == 0 || lost.contains(state.due);
    for (const Plant* one : here) {
      const Spike& spike = one->spike;
      if (!spike.span.contains(state.due) || unit_draw(state.random) > one->density ||
          spike.cpus[(state.due - spike.span.start) / one->dwell % spike.cpus.size()] != track.cpu)
        continue;
      is_missed = spike.pattern == SpikePattern::stall;
      sample = names.busy(
          static_cast<uint32_t>(((plan_.cpus + 1) * plan_.threads_on_a_core) + (one - plants.data())),
          one->stack);
    }
    sample.time = clock.to_mono(state.due);
    if (!is_missed) track.samples.push_back(sample);
  }
}

Reading counters_of(const Block& block) {
  Reading reading{block.span,
                  kCpuShareMetrics | metric_set({Metric::interrupts, Metric::softirqs, Metric::queue_wait}),
                  {}};
  for (const Track& track : block.tracks) {
    std::array<uint64_t, kSampleKinds> ticks{};
    for (const Sample& sample : track.samples) ++ticks[index_of(sample.kind)];
    const auto [user, kernel, softirq, guest, idle] = ticks;
    for (const auto& [metric, value] : {std::pair{Metric::cpu_usr, user},
                                        {Metric::cpu_sys, kernel},
                                        {Metric::cpu_soft, softirq},
                                        {Metric::cpu_idle, idle},
                                        {Metric::queue_wait, user * 7}})
      reading.add({metric, track.cpu}, value);
    for (const char* line : {"LOC", "RES", "CAL"})
      reading.add({Metric::interrupts, track.cpu, line}, 100 + (user * 3) + kernel);
    for (const char* name : {"TIMER", "NET_RX", "SCHED", "RCU"})
      reading.add({Metric::softirqs, track.cpu, name}, 20 + (softirq * 40) + kernel);
  }
  return reading;
}

void Generator::write_segment(const std::string& folder, size_t number) const {
  const Nanos from = static_cast<int64_t>(number) * kGeneratedSegment;
  SegmentHeader header = StagedSegment(plan_.cpus, {}).header;
  header.sequence = number + 1;
  header.clock = {kStagedBoot + from, kStagedStart + from};
  header.events.front().period = kGeneratedPeriod;
  if (plan_.has_counters) header.facts["counters"] = "yes";
  SegmentEncoder encoder(header);
  Names names(stacks_);
  std::vector<CoreState> states;
  states.reserve(cores_.size());
  for (const CoreHabit& core : cores_)
    states.push_back({std::mt19937_64((plan_.seed << 32) + (number << 16) + states.size()),
                      ceil_to(header.clock.wall - core.phase, kGeneratedPeriod) + core.phase});
  std::string bytes;
  for (Nanos time = from; time < std::min(from + kGeneratedSegment, plan_.length); time += 1s) {
    Block block{{kStagedBoot + time, kStagedBoot + time + 1s}, {}, {}};
    for (size_t cpu = 0; cpu < plan_.cpus; ++cpu) add_second(cpu, states[cpu], names, block);
    if (plan_.has_counters) block.side.readings.push_back(counters_of(block));
    bytes += encoder.encode(std::move(block), names.builder);
  }
  write_file(folder + "/" + segment_name(header.clock.wall, header.sequence), bytes + encoder.seal());
}

}  // namespace

std::vector<Spike> GeneratedRecording::write_into(const std::string& folder) const {
  const Generator generator(*this);
  run_in_parallel((length + kGeneratedSegment - 1ns) / kGeneratedSegment,
                  [&](size_t number) { generator.write_segment(folder, number); });
  std::vector<Spike> planted;
  std::ranges::transform(generator.plants, std::back_inserter(planted), &Plant::spike);
  return planted;
}

std::string score_spikes(const std::vector<Spike>& planted, const std::vector<Spike>& reported,
                         SpikeScore& score) {
  const auto touch = [](const Spike& truth, const Spike& spike) {
    return truth.span.overlaps(spike.span) && std::ranges::count(truth.cpus, spike.cpu) != 0;
  };
  const auto line = [](std::string_view what, const Spike& spike) {
    return fmt::format("{} {} on CPU {} at {:.2f} for {:.2f} s in {}: {}\n", what,
                       kSpikePatternNames[index_of(spike.pattern)], index_of(spike.cpu),
                       to_seconds(spike.span.start - kStagedStart), to_seconds(spike.span.length()),
                       spike.function, spike.describe_shares());
  };
  std::string faults;
  for (const Spike& truth : planted) {
    const bool is_found = std::ranges::any_of(reported, [&](const Spike& spike) {
      return touch(truth, spike) && std::chrono::abs(truth.span.start - spike.span.start) < 200ms &&
             std::chrono::abs(truth.span.end - spike.span.end) < 200ms &&
             (truth.pattern == SpikePattern::stall ? spike.pattern == truth.pattern
                                                   : spike.leaf == truth.function);
    });
    ++score.planted;
    score.found += is_found ? 1 : 0;
    if (!is_found) faults += line("missed", truth);
  }
  for (const Spike& spike : reported) {
    if (std::ranges::any_of(planted, [&](const Spike& truth) { return touch(truth, spike); })) continue;
    ++score.false_alarms;
    faults += line("false", spike);
  }
  return faults;
}

}  // namespace corescope
