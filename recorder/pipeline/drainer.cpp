#include "recorder/pipeline/drainer.h"

#include <algorithm>

#include "formats/error.h"
#include "symbolizer/processors/architecture.h"

namespace corescope {
namespace {

/// The kernel counts lost records of all kinds together, and a flood of mappings has far more of them than
/// any clock has ticks.
uint64_t most_samples_in(Nanos length, CpuId cpu, const SegmentHeader* setup) {
  if (setup == nullptr) return UINT64_MAX;
  if (!std::ranges::binary_search(setup->cpus, cpu)) return 0;
  uint64_t ticks = 0;
  for (const EventInfo& event : setup->events) {
    if (!event.is_clock) return UINT64_MAX;
    ticks += static_cast<uint64_t>(length / event.period) + 1;
  }
  return ticks;
}

bool may_have_overflowed(const Ring& ring) {
  constexpr size_t kLargestRecord = size_t{64} << 10;
  return ring.capacity() - ring.unread() - ring.unreleased() < std::min(kLargestRecord, ring.capacity() / 8);
}

}  // namespace

void Drainer::set_ring(CpuId cpu, std::shared_ptr<Ring> ring) {
  sources_[cpu] = {std::move(ring), reached_, {}};
}

void Drainer::set_captures(std::shared_ptr<CaptureRing> ring, std::function<CpuId(CpuId)> cpu_of_ring) {
  captures_ = std::move(ring);
  cpu_of_ring_ = std::move(cpu_of_ring);
  capture_interval_ = 20ms;
}

MonoTime Drainer::make_room(const std::function<MonoTime()>& clock) {
  first_ = std::make_shared<Batch>();
  first_->span = {reached_, MonoTime::max()};
  for (auto& [cpu, source] : sources_) {
    read_records(cpu, source, /*shed_samples=*/false, *first_);
    // The kernel says so only with the ring's next record, which may be long in coming.
    source.owes_early_loss = may_have_overflowed(*source.ring);
    missed_records_ = missed_records_ || source.owes_early_loss;
    source.ring->release();
  }
  gaps_.clear();
  reached_ = clock();
  for (auto& [cpu, source] : sources_) source.last_record = reached_;
  return reached_;
}

void Drainer::read_captures(Batch& batch) {
  const uint64_t before = captures_->bytes_read();
  for (CapturedCodeRecord& code : captures_->read()) {
    batch.charge(code.bytes.size());
    unordered_.push_back({MonoTime(), {}, std::move(code)});
  }
  batch.waits = captures_->take_waits(batch.span.end);
  const bool sheds_stacks = queue_.bytes() >= limits_.stacks;
  for (CapturedWait& wait : batch.waits) {
    if (sheds_stacks) wait = {wait.time, wait.record};
    batch.charge(wait.memory());
  }
  batch.lenders.push_back(captures_);
  const double filled =
      static_cast<double>(captures_->bytes_read() - before + 1) / static_cast<double>(captures_->capacity());
  // It grows step by step, since one quiet moment says little. A drain that was called early is no step.
  const Nanos longest = std::clamp(2 * batch.span.length(), capture_interval_, 2 * capture_interval_);
  const double seconds = std::min({to_seconds(batch.span.length()) / 4 / filled, to_seconds(longest), 1.0});
  capture_interval_ = std::max<Nanos>(2ms, scaled(1s, seconds));
}

void Drainer::add_captures(Batch& batch) {
  for (PerfRecord& record : batch.records) {
    auto* sample = std::get_if<SampleRecord>(&record.body);
    if (sample == nullptr || sample->registers.empty()) continue;
    // The registers of a precise event are, all or in part, from before its interrupt and so before the copy.
    const auto sp = sample->has_exact_ip ? std::nullopt : std::optional(registers_of(*sample).values[kSp]);
    const SampleCapture capture = captures_->take(cpu_of_ring_(record.cpu), record.time, sp);
    if (!sp && capture.stack)
      sample->registers = batch.keep(register_words_with(*sample, capture.frame_registers()));
    // Without its language's frames, the rest would pass for whole.
    sample->stack_shed = !capture.stack || (capture.has_extras() && batch.memory() >= limits_.everything / 2);
    sample->stack = sample->stack_shed ? "" : *capture.stack;
    if (capture.has_extras() && !sample->stack_shed) sample->extras = batch.keep(capture.extras);
  }
  captures_->forget_before(batch.span.end);
}

void Drainer::end_loan() {
  if (on_loan_) {
    const size_t queued = queue_.bytes();
    queue_.charge_newest(on_loan_->recall_stacks(limits_.stacks - std::min(queued, limits_.stacks)));
    on_loan_.reset();
  }
  for (auto& [cpu, source] : sources_) source.ring->release();
  if (captures_) captures_->release();
  while (!handed_over_.empty() && handed_over_.front().use_count() == 1) handed_over_.pop_front();
}

void Drainer::end_throttle(CpuId cpu, Source& source, MonoTime time) {
  if (const auto since = std::exchange(source.throttled_since, std::nullopt); since && *since < time) {
    note_gap({cpu, source.was_idle ? GapReason::asleep : GapReason::throttled, {*since, time}, 0});
  }
}

void Drainer::take(PerfRecord record, bool in_ring, Source& source, bool shed_samples, Batch& batch) {
  const MonoTime before = std::exchange(source.last_record, std::max(record.time, source.last_record));
  const MonoInterval since_last{before, source.last_record + 1ns};
  if (std::exchange(source.owes_early_loss, false) && std::holds_alternative<LostRecord>(record.body)) return;
  // A record is in two lists while they are put in order.
  const bool is_full = (2 * unordered_.size() * sizeof(PerfRecord)) + batch.memory() > limits_.everything / 2;
  if (auto* sample = std::get_if<SampleRecord>(&record.body)) {
    // The sample that tripped the throttle is written just after the record that says so.
    if (source.throttled_since && record.time > *source.throttled_since + 1ms)
      end_throttle(record.cpu, source, record.time);
    source.was_idle = sample->tid == 0 && (captures_ ? sample->registers : sample->stack).empty();
    if (shed_samples || is_full) {
      note_gap({record.cpu, GapReason::shed, since_last, 1});
      return;
    }
    sample->callchain = batch.keep(sample->callchain);
    sample->registers = batch.keep(sample->registers);
    sample->raw = batch.keep(sample->raw);
    if (!in_ring) sample->stack = batch.keep(sample->stack);
  } else if (const auto* lost = std::get_if<LostRecord>(&record.body)) {
    const uint64_t most = most_samples_in(since_last.length(), record.cpu, batch.setup.get());
    note_gap({record.cpu, GapReason::ring_full, since_last, std::min(lost->count, most)});
  } else if (const auto* throttle = std::get_if<ThrottleRecord>(&record.body)) {
    end_throttle(record.cpu, source, record.time);
    if (throttle->begins) source.throttled_since = record.time;
    return;
  } else if (is_full) {
    note_gap({record.cpu, GapReason::ring_full, since_last, 0});
    missed_records_ = true;
    return;
  } else if (const auto* mmap = std::get_if<MmapRecord>(&record.body)) {
    if (!mappings_.admit(*mmap, record.time, unordered_)) return;
    batch.charge(mmap->path.size());
  } else if (const auto* cgroup = std::get_if<CgroupRecord>(&record.body)) {
    batch.charge(cgroup->path.size());
  }
  unordered_.push_back(std::move(record));
}

void Drainer::read_records(CpuId cpu, Source& source, bool shed_samples, Batch& batch) {
  for (;;) {
    Ring::Record raw;
    try {
      raw = source.ring->peek();
      if (raw.bytes.empty()) break;
      PerfRecord record = decoder_.decode(raw.bytes);
      if (record.time >= batch.span.end) break;
      record.cpu = cpu;
      ++batch.records_read;
      take(std::move(record), raw.in_ring, source, shed_samples, batch);
    } catch (const MalformedData&) {
      note_gap({cpu, GapReason::ring_full, batch.span, 0});
      missed_records_ = true;
    }
    source.ring->skip(raw);
  }
}

void Drainer::read_ring(CpuId cpu, Source& source, bool shed_samples, Batch& batch) {
  read_records(cpu, source, shed_samples, batch);
  if (source.throttled_since) {
    end_throttle(cpu, source, batch.span.end);
    source.throttled_since = batch.span.end;
  }
  // Only stacks are lent, and the BPF program keeps those out of this ring.
  if (captures_) source.ring->release();
  if (source.ring->unreleased() != 0) batch.lenders.push_back(source.ring);
}

std::shared_ptr<const Batch> Drainer::drain(ClockPair clocks, std::shared_ptr<const SegmentHeader> setup) {
  end_loan();
  const size_t queued = queue_.bytes();
  if (queued >= limits_.everything || clocks.mono <= reached_) return nullptr;

  const auto batch = first_ ? std::exchange(first_, nullptr) : std::make_shared<Batch>();
  batch->span = {std::exchange(reached_, clocks.mono), clocks.mono};
  batch->clocks = clocks;
  batch->setup = std::move(setup);
  mappings_.start_batch();
  bool crowded = false;
  for (auto& [cpu, source] : sources_) {
    read_ring(cpu, source, queued >= limits_.samples, *batch);
    crowded = crowded || source.ring->unreleased() > source.ring->capacity() * 3 / 8;
  }
  // After the samples, so that the captures of all of those have arrived.
  if (captures_) read_captures(*batch);
  if (std::exchange(missed_records_, false)) unordered_.push_back({batch->span.start, {}, LostRecord{}});

  // Ties keep the order of their ring.
  std::vector<std::pair<MonoTime, size_t>> order(unordered_.size());
  for (size_t position = 0; position < order.size(); ++position)
    order[position] = {unordered_[position].time, position};
  std::ranges::sort(order);
  batch->records.reserve(order.size());
  for (const auto& [time, position] : order) batch->records.push_back(std::move(unordered_[position]));
  // The room that one flood took is not kept.
  if (unordered_.capacity() > 4 * unordered_.size() + 1024) unordered_ = std::vector<PerfRecord>();
  unordered_.clear();
  batch->gaps = std::exchange(gaps_, {});
  if (captures_) {
    add_captures(*batch);
    crowded = crowded || captures_->unreleased() > captures_->capacity() / 2;
  }

  on_loan_ = handed_over_.emplace_back(batch);
  queue_.push(batch);
  if (crowded) end_loan();
  return batch;
}

void Drainer::note_unreported_losses(MonoTime now) {
  for (const auto& [cpu, source] : sources_) {
    if (may_have_overflowed(*source.ring))
      note_gap({cpu, GapReason::ring_full, {source.last_record, now}, 0});
  }
}

}  // namespace corescope
