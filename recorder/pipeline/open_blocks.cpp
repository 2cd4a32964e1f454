#include "recorder/pipeline/open_blocks.h"

#include <fmt/core.h>

namespace corescope {

void OpenBlocks::add(CpuId cpu, EventId event, Naming naming, MonoTime start) {
  Open& block = blocks_.back();
  Sample sample = naming.sample;
  sample.time = std::max(sample.time, start);
  const BlockBuilder::Place place = block.builder.add(cpu, event, sample);
  if (naming.is_done()) {
    if (naming.attempt.lack) note_lack(naming, cpu, block);
    return;
  }
  ++block.waiting;
  waiting_bytes_ += naming.memory();
  waiters_.push_back({std::move(naming), cpu, &block, place});
  // The oldest is the likeliest to wait for something that hangs.
  for (; waiting_bytes_ > most_waiting_bytes_; waiters_.pop_front())
    resume(waiters_.front(), /*may_wait=*/false);
}

void OpenBlocks::resume(Waiter& waiter, bool may_wait) {
  waiting_bytes_ -= waiter.naming.memory();
  symbolizer_.resume(waiter.naming, may_wait);
  waiting_bytes_ += waiter.naming.memory();
  if (!waiter.naming.is_done()) return;
  Sample& sample = waiter.block->builder.at(waiter.place);
  sample.thread = waiter.naming.sample.thread;
  sample.stack = waiter.naming.sample.stack;
  --waiter.block->waiting;
  if (waiter.naming.attempt.lack) note_lack(waiter.naming, waiter.cpu, *waiter.block);
}

void OpenBlocks::forget_done() {
  std::erase_if(waiters_, [](const Waiter& waiter) { return waiter.naming.is_done(); });
}

void OpenBlocks::retry_with_news() {
  for (Waiter& waiter : waiters_) {
    if (waiter.naming.has_news()) resume(waiter, /*may_wait=*/true);
  }
  forget_done();
}

void OpenBlocks::retry_all(MonoTime now) {
  // Each errand has its deadline, but a sample may need several, one after the other.
  for (Waiter& waiter : waiters_) resume(waiter, now - waiter.naming.sample.time < kErrandDeadline);
  forget_done();
}

void OpenBlocks::give_up_waiting() {
  for (Waiter& waiter : waiters_) resume(waiter, /*may_wait=*/false);
  waiters_.clear();
}

void OpenBlocks::note_lack(const Naming& naming, CpuId cpu, Open& block) {
  constexpr Nanos kMarkInterval = 10min;
  constexpr size_t kMostMarkedFiles = 100;
  const MonoTime time = naming.sample.time;
  const DegradationCause cause = *naming.attempt.lack;
  ++degraded_[index_of(cause)];
  add_degradation(block.degraded, {cpu, cause, {std::max(time - tick_, MonoTime()), time + 1us}, 1});

  const std::string& file = naming.attempt.lacking_file;
  if (file.empty()) return;
  std::erase_if(marked_, [&](const auto& entry) { return time - entry.second > kMarkInterval; });
  if (marked_.size() == kMostMarkedFiles || !marked_.try_emplace(file, time).second) return;
  constexpr uint8_t kWarningLevel = 4;
  block.side.marks.push_back(
      {time, MarkSource::recorder, kWarningLevel,
       fmt::format("stacks in {} lack names or frames: {}", file.substr(0, kMaxMarkBytes / 2),
                   cause == DegradationCause::late ? "it could not be read in time"
                                                   : "its tables do not fit in --max-memory")});
}

void OpenBlocks::close(MonoInterval span, SideRecords side, WaitRecords waits) {
  Open& block = blocks_.back();
  block.span = span;
  std::ranges::move(block.side.marks, std::back_inserter(side.marks));
  block.side = std::move(side);
  block.waits = std::move(waits);
  blocks_.emplace_back();
}

std::optional<Block> OpenBlocks::take_ready() {
  if (blocks_.size() == 1 || blocks_.front().waiting != 0) return std::nullopt;
  Open& oldest = blocks_.front();
  Block block = oldest.builder.take(oldest.span);
  block.side = std::move(oldest.side);
  block.degraded = std::move(oldest.degraded);
  block.waits = std::move(oldest.waits);
  blocks_.pop_front();
  return block;
}

}  // namespace corescope
