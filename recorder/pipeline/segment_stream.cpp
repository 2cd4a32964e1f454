#include "recorder/pipeline/segment_stream.h"

#include <malloc.h>

#include "formats/segment/segment_name.h"
#include "recorder/host/host_facts.h"

namespace corescope {
namespace {

/// A little under a second, so that a block ends with the batch that completes its second.
constexpr Nanos kBlockLength = 950ms;

/// NTP slews both clocks alike, so their difference changes only with a step or a suspend.
constexpr Nanos kClockStep = 2ms;

/// Looks ahead from the record at `first`, and returns the position after the last one that it took.
size_t look_ahead(const Batch& batch, size_t first, Symbolizer& symbolizer) {
  // What their walks touch fits a core's own cache.
  constexpr size_t kSamplesAtOnce = 32;
  std::array<const SampleRecord*, kSamplesAtOnce> samples{};
  size_t count = 0;
  for (; first < batch.records.size() && count < samples.size(); ++first) {
    const auto* sample = std::get_if<SampleRecord>(&batch.records[first].body);
    if (sample == nullptr || sample->stack.empty()) continue;
    __builtin_prefetch(sample->registers.data());
    samples[count++] = sample;
  }
  symbolizer.look_ahead(std::span(samples).first(count));
  return first;
}

}  // namespace

void SegmentStream::process(Batch& batch) {
  if (encoder_ &&
      (batch.setup != setup_ || writer_.take_segment_lost() ||
       std::chrono::abs(batch.clocks.offset() - encoder_->header().clock.offset()) > kClockStep)) {
    seal();
  }
  for (const Gap& gap : batch.gaps) {
    if (!is_loss(gap.reason)) continue;
    counts_.lost += gap.samples;
    counts_.uncounted_losses = counts_.uncounted_losses || gap.samples == 0;
  }
  if (!encoder_ && writer_.has_room()) start_segment(batch);
  if (!encoder_) {
    discard(batch);
    return;
  }

  // First, since those that wait are older.
  retry_waiting();
  add_samples(batch);
  if (waits_ != nullptr) waits_->survey_if_due(batch.span.end);
  symbolizer_.send_errands();
  block_span_.end = batch.span.end;
  look_for_workloads(batch.span.end);
  for (const Gap& gap : batch.gaps) blocks_.add_gap(gap);
  if (block_span_.length() >= kBlockLength) close_block();
  write_and_rotate();
}

void SegmentStream::take_news() {
  if (!symbolizer_.collect() || !encoder_) return;
  blocks_.retry_with_news();
  if (waits_ != nullptr) waits_->go_on(std::nullopt);
  symbolizer_.send_errands();
  write_and_rotate();
}

void SegmentStream::retry_waiting() {
  symbolizer_.collect();
  blocks_.retry_all(block_span_.end);
  if (waits_ != nullptr) waits_->go_on(block_span_.end);
  symbolizer_.send_errands();
}

void SegmentStream::note_open_waits() {
  if (waits_ != nullptr && encoder_) waits_->survey_for_last_time(block_span_.end);
}

void SegmentStream::look_for_workloads(MonoTime now) {
  if (workloads_ == nullptr) return;
  workloads_->note_cgroups(symbolizer_.names().dictionary().cgroups);
  workloads_->look(now);
}

bool SegmentStream::awaits_workloads() {
  if (workloads_ == nullptr || !encoder_) return false;
  look_for_workloads(block_span_.end);
  return workloads_->expects_news(sample_clock_now());
}

void SegmentStream::add_samples(Batch& batch) {
  auto wait = waits_ != nullptr ? batch.waits.begin() : batch.waits.end();
  const auto add_waits_before = [&](MonoTime time) {
    for (; wait != batch.waits.end() && wait->time < time; ++wait) waits_->add(*wait);
  };
  for (size_t position = 0, ahead = 0; position < batch.records.size(); ++position) {
    const PerfRecord& record = batch.records[position];
    add_waits_before(record.time);
    const auto* raw = std::get_if<SampleRecord>(&record.body);
    if (raw == nullptr) {
      symbolizer_.observe(record);
      continue;
    }
    if (blocks_.waiting_bytes() != 0 && symbolizer_.collect()) blocks_.retry_with_news();
    if (position >= ahead) ahead = look_ahead(batch, position, symbolizer_);
    Naming naming = batch.with_sample(position, [&](const SampleRecord& whole) {
      return symbolizer_.begin(whole, record.cpu, record.time);
    });
    // A CPU that was stolen between stamping a record and publishing it delivers it a batch late.
    blocks_.add(record.cpu, raw->event, std::move(naming), block_span_.start);
    ++counts_.samples;
  }
  batch.finish();
  add_waits_before(MonoTime::max());
}

void SegmentStream::write_and_rotate() {
  write_blocks();
  if (!is_due_for_rotation()) return;
  if (!due_since_) due_since_ = block_span_.end;
  // A sample cannot wait beyond its dictionary, so rotation looks for a moment when none does.
  const bool can_wait = block_span_.end - *due_since_ < kErrandDeadline && writer_.has_room() &&
                        symbolizer_.names().memory_estimate() < rotation_.dictionary_bytes / 8 * 9;
  if (waiting_bytes() == 0 || !can_wait) seal();
}

bool SegmentStream::is_due_for_rotation() const {
  return block_span_.end - encoder_->header().clock.mono >= rotation_.length ||
         encoder_->size() >= rotation_.bytes ||
         symbolizer_.names().memory_estimate() >= rotation_.dictionary_bytes || !writer_.has_room();
}

void SegmentStream::start_segment(const Batch& batch) {
  setup_ = batch.setup;
  blocks_.set_tick(setup_->events.empty() ? 0ns : setup_->events.front().period);
  const MonoTime start = outage_ ? outage_->start : batch.span.start;
  SegmentHeader header = *setup_;
  header.sequence = writer_.take_sequence();
  header.clock = {start, batch.clocks.to_wall(start)};
  segment_name_ = segment_name(header.clock.wall, header.sequence);
  encoder_.emplace(std::move(header));
  ++counts_.segments;
  block_span_ = {start, batch.span.start};
  if (!outage_) return;
  for (const CpuId cpu : setup_->cpus) blocks_.add_gap({cpu, GapReason::disk, *outage_, dropped_[cpu]});
  outage_.reset();
  dropped_.clear();
  close_block();
}

void SegmentStream::discard(const Batch& batch) {
  outage_ = batch.span.joined_with(outage_.value_or(batch.span));
  for (const PerfRecord& record : batch.records) {
    if (std::holds_alternative<SampleRecord>(record.body)) {
      ++dropped_[record.cpu];
      ++counts_.lost;
    } else {
      symbolizer_.observe(record);
    }
  }
  for (const CapturedWait& wait : batch.waits) {
    if (waits_ != nullptr) waits_->lose(wait);
  }
  for (const Gap& gap : batch.gaps) dropped_[gap.cpu] += gap.samples;
  symbolizer_.collect();
  symbolizer_.tidy(batch.span.end);
}

void SegmentStream::close_block() {
  WaitRecords waits = waits_ != nullptr ? waits_->take(block_span_.end) : WaitRecords();
  if (block_span_.empty() && waits.list.empty() && waits.losses.time == 0ns) return;
  // At a segment's end, waits cannot be left for the next block. Readers take no names from one of no length.
  const MonoTime end = block_span_.end = std::max(block_span_.end, block_span_.start + 1ns);
  counts_.waits += std::ranges::count(waits.list, false, &ThreadWait::is_open);
  for (const StackProblem& problem : symbolizer_.take_problems())
    blocks_.add_mark(mark_of(problem, block_span_.start));
  blocks_.close(std::exchange(block_span_, {end, end}), inbox_->take(end), std::move(waits));
  symbolizer_.tidy(end);
}

void SegmentStream::write_blocks() {
  while (auto block = blocks_.take_ready()) {
    inbox_->release(block->side);
    inbox_->note_samples(*block, symbolizer_.names().dictionary());
    if (workloads_ != nullptr) {
      workloads_->note_cgroups(symbolizer_.names().dictionary().cgroups);
      workloads_->note_cgroups(block->side.readings);
      encoder_->add_workloads(workloads_->take_news());
    }
    std::string bytes = encoder_->encode(std::move(*block), symbolizer_.names());
    counts_.bytes += bytes.size();
    writer_.append(segment_name_, std::move(bytes), /*is_last=*/false);
  }
}

void SegmentStream::seal() {
  blocks_.give_up_waiting();
  if (waits_ != nullptr) waits_->give_up_waiting();
  close_block();
  write_blocks();
  due_since_.reset();
  if (workloads_ != nullptr) {
    encoder_->add_workloads(workloads_->take_news());
    workloads_->end_segment();
  }
  std::string footer = encoder_->seal();
  counts_.bytes += footer.size();
  writer_.append(segment_name_, std::move(footer), /*is_last=*/true);
  encoder_.reset();
  if (const DictionaryBuilder old = symbolizer_.start_dictionary(); waits_ != nullptr)
    waits_->carry_over(old.dictionary());
  // Or one busy hour's memory would stay ours for the year.
  ::malloc_trim(0);
}

void SegmentStream::finish() {
  if (encoder_) seal();
}

StreamCounts SegmentStream::counts() const {
  StreamCounts counts = counts_;
  counts.degraded = blocks_.degraded();
  return counts;
}

}  // namespace corescope
