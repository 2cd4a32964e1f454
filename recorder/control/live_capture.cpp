#include "recorder/control/live_capture.h"

#include "recorder/control/own_process.h"
#include "recorder/host/host_facts.h"

namespace corescope {

LiveCapture::LiveCapture(Sampler& sampler, BatchQueue& queue, const RecordOptions& options,
                         std::map<std::string, std::string> facts, WarningSink warn, RingListener on_new_ring)
    : sampler_(sampler),
      options_(options),
      facts_(std::move(facts)),
      warn_(std::move(warn)),
      on_new_ring_(std::move(on_new_ring)),
      start_(sample_clock_now()),
      drainer_(sampler.decoder(), queue, start_),
      supervised_at_(start_) {
  sampler_.enable(true);
  const std::vector<CpuId> cpus = sampler_.open_cpus();
  for (const CpuId cpu : cpus) drainer_.set_ring(cpu, sampler_.ring(cpu));
  if (options.max_overhead_percent > 0) {
    governor_.emplace(sampler_.plan(), options.max_overhead_percent / 100 * static_cast<double>(cpus.size()));
  }
  describe_setup();
}

void LiveCapture::describe_setup() {
  auto setup = std::make_shared<SegmentHeader>();
  setup->facts = facts_;
  setup->facts["unwind"] = sampler_.plan().stack_bytes != 0 ? "auto" : "fp";
  if (governor_ && governor_->is_reduced()) setup->facts["reduced"] = "max-overhead";
  std::ranges::copy_if(sampler_.open_cpus(), std::back_inserter(setup->cpus),
                       [this](CpuId cpu) { return sampler_.samples(cpu); });
  for (const EventEncoding& event : sampler_.events()) {
    const Nanos period = nominal_period(event, sampler_.plan());
    const bool every_tick =
        sampler_.whole_machine() && sampler_.samples_kernel() && !event.exclude_kernel && !event.exclude_user;
    setup->events.push_back({event.name, period, event.is_clock, event.is_clock && every_tick});
    if (period != 0ns && period < 500us) setup->time_unit = std::min<Nanos>(setup->time_unit, period / 5);
  }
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
  if (const auto batch = drainer_.drain(clocks, setup_)) sampler_.follow_tasks(batch->records);
}

void LiveCapture::supervise() {
  const MonoTime now = sample_clock_now();
  watch_cpus(now);
  watch_stop_conditions(now);
  watch_overhead(now);
  supervised_at_ = now;
}

void LiveCapture::watch_cpus(MonoTime now) {
  const std::vector<CpuId> open = sampler_.open_cpus();
  for (const CpuId cpu : open) {
    // A CPU that has just delivered is alive, and need not be interrupted to ask.
    const MonoTime heard = drainer_.last_record_on(cpu);
    if (heard > supervised_at_ || dead_since_.contains(cpu) || !sampler_.has_died(cpu)) continue;
    dead_since_[cpu] = heard;
    warn_(fmt::format("CPU {} went offline", index_of(cpu)));
  }
  for (const CpuId cpu : online_.read()) {
    const bool is_new = !std::ranges::binary_search(open, cpu);
    try {
      if ((!is_new && !dead_since_.contains(cpu)) || !sampler_.open_cpu(cpu)) continue;
    } catch (const Error& error) {
      if (std::exchange(last_open_failure_, error.what()) != error.what()) warn_(error.what());
      continue;
    }
    note_open_gaps(std::max(now, sample_clock_now()));
    dead_since_.erase(cpu);
    drainer_.set_ring(cpu, sampler_.ring(cpu));
    // Programs may have started on it unseen.
    drainer_.note_missed_records();
    if (is_new && sampler_.samples(cpu)) describe_setup();
    on_new_ring_(cpu);
    warn_(fmt::format("CPU {} is online, and is being recorded", index_of(cpu)));
  }
}

void LiveCapture::watch_stop_conditions(MonoTime now) {
  const auto reason = reason_to_pause(options_.stop_conditions, paths_, paused_since_.has_value());
  if (reason.has_value() == paused_since_.has_value()) return;
  note_open_gaps(now);
  sampler_.enable(!reason);
  paused_since_ = reason ? std::optional(sample_clock_now()) : std::nullopt;
  warn_(reason ? "sampling is paused: " + *reason : "sampling has resumed");
}

void LiveCapture::watch_overhead(MonoTime now) {
  const auto plan = governor_ ? governor_->update(now, process_cpu_time()) : std::nullopt;
  if (!plan) return;
  sampler_.change_plan(*plan);
  describe_setup();
  warn_(fmt::format("to stay within --max-overhead {}%, now sampling at {:.4g} Hz with {}",
                    options_.max_overhead_percent, plan->frequency,
                    plan->stack_bytes != 0 ? "full stacks" : "frame pointers only"));
}

void LiveCapture::stop() {
  sampler_.enable(false);
  drainer_.note_unreported_losses(sample_clock_now());
  drain();
}

}  // namespace corescope
