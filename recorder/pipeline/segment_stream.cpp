#include "recorder/pipeline/segment_stream.h"

#include <malloc.h>

#include "formats/segment/segment_name.h"

namespace corescope {
namespace {

/// A little under a second, so that a block ends with the batch that completes its second.
constexpr Nanos kBlockLength = 950ms;

/// NTP slews both clocks alike, so their difference changes only with a step or a suspend.
constexpr Nanos kClockStep = 2ms;

/// How far ahead of the unwinder stacks are fetched. They were written long ago, by other cores.
void prefetch_stack(const PerfRecord& record) {
  constexpr size_t kPrefetchedBytes = 1536;
  constexpr size_t kCacheLine = 64;
  const auto* sample = std::get_if<SampleRecord>(&record.body);
  if (sample == nullptr) return;
  const std::string_view top = sample->stack.substr(0, kPrefetchedBytes);
  for (size_t offset = 0; offset < top.size(); offset += kCacheLine) __builtin_prefetch(&top[offset]);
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

  add_samples(batch);
  block_span_.end = batch.span.end;
  for (const Gap& gap : batch.gaps) add_gap(block_.gaps, gap);
  if (is_due_for_rotation()) {
    seal();
  } else if (block_span_.length() >= kBlockLength) {
    write_block();
  }
}

void SegmentStream::add_samples(Batch& batch) {
  for (size_t position = 0; position < batch.records.size(); ++position) {
    const PerfRecord& record = batch.records[position];
    if (position + 1 < batch.records.size()) prefetch_stack(batch.records[position + 1]);
    const auto* raw = std::get_if<SampleRecord>(&record.body);
    if (raw == nullptr) {
      symbolizer_.observe(record);
      continue;
    }
    Sample sample = batch.with_sample(position, [&](const SampleRecord& whole) {
      return symbolizer_.name(whole, record.cpu, record.time);
    });
    // A CPU that was stolen between stamping a record and publishing it delivers it a batch late.
    sample.time = std::max(sample.time, block_span_.start);
    block_.add(record.cpu, raw->event, sample);
    ++counts_.samples;
    if (symbolizer_.names().end_of(sample.stack) == StackEnd::shed) ++counts_.stacks_shed;
  }
  batch.finish();
}

bool SegmentStream::is_due_for_rotation() const {
  const size_t dictionary_budget = (size_t{20} << 20) + (setup_->cpus.size() << 18);
  return block_span_.end - encoder_->header().clock.mono >= rotation_.length ||
         encoder_->size() >= rotation_.bytes || symbolizer_.names().memory_estimate() >= dictionary_budget ||
         !writer_.has_room();
}

void SegmentStream::start_segment(const Batch& batch) {
  setup_ = batch.setup;
  const MonoTime start = outage_ ? outage_->start : batch.span.start;
  SegmentHeader header = *setup_;
  header.sequence = writer_.take_sequence();
  header.clock = {start, batch.clocks.to_wall(start)};
  segment_name_ = segment_name(header.clock.wall, header.sequence);
  encoder_.emplace(std::move(header));
  ++counts_.segments;
  block_span_ = {start, batch.span.start};
  if (!outage_) return;
  for (const CpuId cpu : setup_->cpus) block_.gaps.push_back({cpu, GapReason::disk, *outage_, dropped_[cpu]});
  outage_.reset();
  dropped_.clear();
  write_block();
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
  for (const Gap& gap : batch.gaps) dropped_[gap.cpu] += gap.samples;
  symbolizer_.tidy(batch.span.end);
}

void SegmentStream::write_block() {
  if (block_span_.empty()) return;
  const MonoTime end = block_span_.end;
  Block block = block_.take(std::exchange(block_span_, {end, end}));
  block.side = inbox_->take(end);
  inbox_->note_samples(block, symbolizer_.names().dictionary());
  std::string bytes = encoder_->encode(std::move(block), symbolizer_.names());
  counts_.bytes += bytes.size();
  writer_.append(segment_name_, std::move(bytes), /*is_last=*/false);
  symbolizer_.tidy(end);
}

void SegmentStream::seal() {
  write_block();
  std::string footer = encoder_->seal();
  counts_.bytes += footer.size();
  writer_.append(segment_name_, std::move(footer), /*is_last=*/true);
  encoder_.reset();
  symbolizer_.start_dictionary();
  // Or one busy hour's memory would stay ours for the year.
  ::malloc_trim(0);
}

void SegmentStream::finish() {
  if (encoder_) seal();
}

}  // namespace corescope
