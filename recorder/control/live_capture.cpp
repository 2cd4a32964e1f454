#include "recorder/control/live_capture.h"

#include "formats/model/busy_rates.h"
#include "recorder/control/own_process.h"
#include "recorder/host/host_facts.h"

namespace corescope {

/// A sample costs about as much as this many mappings or forks.
constexpr uint64_t kRecordsPerSample = 4;

template <class Body>
static size_t count_of(const std::vector<PerfRecord>& records) {
  return static_cast<size_t>(std::ranges::count_if(
      records, [](const PerfRecord& record) { return std::holds_alternative<Body>(record.body); }));
}

LiveCapture::LiveCapture(Sampler& sampler, WaitProgram* waits, BatchQueue& queue, const NamingThread& naming,
                         const RecordOptions& options, const ShedLimits& limits,
                         std::map<std::string, std::string> facts, WarningSink warn, RingListener on_new_ring)
    : sampler_(sampler),
      waits_(waits),
      naming_(naming),
      options_(options),
      facts_(std::move(facts)),
      warn_(std::move(warn)),
      on_new_ring_(std::move(on_new_ring)),
      drainer_(sampler.rings().decoder(), queue, sample_clock_now(), limits),
      // One that is sampled is interrupted all the time anyway.
      cpus_(sampler.rings(), drainer_, [&sampler](CpuId cpu) { return sampler.samples(cpu); }, warn_) {
  if (sampler_.bpf()) drainer_.set_captures(sampler_.bpf()->ring());
  start_ = drainer_.make_room(sample_clock_now);
  sampler_.enable(true);
  if (waits_ != nullptr) waits_->start();
  const std::vector<CpuId> cpus = sampler_.rings().open_cpus();
  if (options.max_overhead_percent > 0) {
    governor_.emplace(sampler_.plan(), options.max_overhead_percent / 100 * static_cast<double>(cpus.size()));
  }
  describe_setup();
}

void LiveCapture::describe_setup() {
  auto setup = std::make_shared<SegmentHeader>();
  setup->facts = facts_;
  setup->facts["unwind"] = sampler_.plan().stack_bytes != 0 ? "auto" : "fp";
  setup->facts["bpf"] = sampler_.bpf_status();
  if (governor_ && governor_->is_reduced()) setup->facts["reduced"] = "max-overhead";
  if (sampler_.plan().frequency != options_.plan.frequency)
    setup->facts["reduced_rate"] = fmt::format("{:g}", options_.plan.frequency);
  setup->cpus = sampler_.sampled_cpus();
  for (const EventEncoding& event : sampler_.events()) {
    const Nanos period = nominal_period(event, sampler_.plan());
    const bool every_tick =
        sampler_.whole_machine() && sampler_.samples_kernel() && !event.exclude_kernel && !event.exclude_user;
    setup->events.push_back({event.name, period, event.is_clock, event.is_clock && every_tick});
    if (period != 0ns && period < 500us) setup->time_unit = std::min<Nanos>(setup->time_unit, period / 5);
  }
  for (const auto& [number, scale] : sampler_.load_scales())
    setup->events[number].busy_rates = scale.rates_of(setup->cpus);
  store_busy_rates(*setup);
  setup_ = std::move(setup);
}

void LiveCapture::note_open_gaps(MonoTime now) {
  for (auto& [cpu, since] : dead_since_) {
    if (sampler_.samples(cpu))
      drainer_.note_gap({cpu, GapReason::offline, {std::exchange(since, now), now}, 0});
  }
  if (!paused_since_) return;
  for (const CpuId cpu : setup_->cpus) {
    if (!dead_since_.contains(cpu)) drainer_.note_gap({cpu, GapReason::paused, {*paused_since_, now}, 0});
  }
  paused_since_ = now;
}

void LiveCapture::drain() {
  const ClockPair clocks = read_clocks();
  note_open_gaps(clocks.mono);
  const auto batch = drainer_.drain(clocks, setup_);
  if (!batch) return;
  sampler_.rings().follow_tasks(batch->records);
  for (auto& [number, scale] : sampler_.load_scales()) scale.add(batch->records);
  const size_t samples = count_of<SampleRecord>(batch->records);
  samples_ += samples;
  all_samples_ += samples;
  if (!sampler_.whole_machine()) births_ += count_of<ForkRecord>(batch->records);
  // A wait has a stack to unwind, as a sample has, and no cheaper plan makes it go away.
  other_records_ += batch->records_read - samples + (kRecordsPerSample * batch->waits.size());
}

void LiveCapture::drain_if_crowded(CpuId cpu) {
  // At the expected rate, a ring with stacks has a quarter on loan and up to another unread. One without is
  // nearly empty and lends nothing, so an eighth already shows a flood.
  const bool has_stacks = !sampler_.bpf();
  const Ring& ring = *sampler_.rings().ring(cpu);
  if (ring.unread() <= ring.capacity() / 32 * (has_stacks ? 9 : 4)) return;
  drain();
  if (has_stacks) drainer_.end_loan();
}

Nanos LiveCapture::drain_interval() const {
  return std::min({sampler_.drain_interval(), drainer_.capture_interval(), naming_.patience()});
}

void LiveCapture::supervise() {
  const MonoTime now = sample_clock_now();
  watch_cpus(now);
  watch_stop_conditions(now);
  watch_overhead(now);
  if (std::ranges::count_if(sampler_.load_scales(), [](auto& entry) { return entry.second.update(); }) != 0)
    describe_setup();
}

void LiveCapture::watch_cpus(MonoTime now) {
  for (const auto& [cpu, is_back, is_new, since] : cpus_.check(now)) {
    if (!is_back) {
      dead_since_[cpu] = since;
      warn_(fmt::format("CPU {} went offline", index_of(cpu)));
      continue;
    }
    note_open_gaps(std::max(now, sample_clock_now()));
    dead_since_.erase(cpu);
    if (is_new && sampler_.samples(cpu)) describe_setup();
    on_new_ring_(cpu);
    warn_(fmt::format("CPU {} is online{}", index_of(cpu),
                      sampler_.samples(cpu) ? ", and is being recorded" : ""));
  }
}

void LiveCapture::watch_stop_conditions(MonoTime now) {
  const auto reason = reason_to_pause(options_.stop_conditions, paths_, paused_since_.has_value());
  if (reason.has_value() == paused_since_.has_value()) return;
  note_open_gaps(now);
  sampler_.enable(!reason);
  if (waits_ != nullptr) waits_->pause(reason.has_value());
  paused_since_ = reason ? std::optional(sample_clock_now()) : std::nullopt;
  warn_(reason ? "sampling is paused: " + *reason : "sampling has resumed");
}

Nanos LiveCapture::count_cost_of_samples() {
  // A cheaper plan saves nothing of what others' mappings and forks cost, so that part must not bring one
  // about.
  const Nanos now = thread_cpu_time() + naming_.cpu_time();
  const Nanos used = now - std::exchange(pipeline_time_, now);
  const auto samples = static_cast<double>(kRecordsPerSample * std::exchange(samples_, 0));
  const auto others = static_cast<double>(std::exchange(other_records_, 0));
  return cost_of_samples_ += scaled(used, samples / std::max(1.0, samples + others));
}

void LiveCapture::watch_overhead(MonoTime now) {
  const auto plan =
      governor_ ? governor_->update(now, count_cost_of_samples(), naming_.sees_languages()) : std::nullopt;
  if (!plan) return;
  try {
    sampler_.change_plan(*plan);
  } catch (const Error& error) {
    governor_->take_back();
    if (std::exchange(last_plan_failure_, error.what()) != error.what())
      warn_(fmt::format("sampling goes on as it is, whatever --max-overhead asks: {}", error.what()));
    return;
  }
  describe_setup();
  warn_(fmt::format("to stay within --max-overhead {}%, now sampling at {:.4g} Hz with {}",
                    options_.max_overhead_percent, plan->frequency,
                    plan->stack_bytes != 0 ? "full stacks" : "frame pointers only"));
}

void LiveCapture::stop() {
  sampler_.enable(false);
  drainer_.note_unreported_losses(sample_clock_now());
  drain();
  // A thread loses about half a sample, so this is from a tenth of the samples on.
  constexpr uint64_t kFewestBirths = 100, kSamplesPerBirth = 5;
  if (births_ >= kFewestBirths && births_ * kSamplesPerBirth > all_samples_) {
    warn_(
        fmt::format("{} threads or processes started, and each may have run for up to a sampling period "
                    "unseen; add -a to sample all of their time",
                    births_));
  }
}

}  // namespace corescope
