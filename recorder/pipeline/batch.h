#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "formats/model/samples.h"
#include "formats/model/segment_header.h"
#include "recorder/bpf/captured_wait.h"

namespace corescope {

/// The records of all CPUs for one stretch of time, on their way from the draining thread to the naming
/// thread.
///
/// Stack copies are most of the bytes, and copying them would cost as much as unwinding them. So they stay
/// in their rings, on loan. When the draining thread needs the room back it does not wait: it calls
/// `recall_stacks`, and the naming thread does over, from a copy, the one sample that it may have been in.
class Batch {
 public:
  /// No record of a later batch can have caused one of these.
  MonoInterval span;
  ClockPair clocks;
  /// What is being recorded. A different object starts another segment.
  std::shared_ptr<const SegmentHeader> setup;
  /// In time order. The `stack` of a sample may be overwritten at any time, unless it is used through
  /// `with_sample`.
  std::vector<PerfRecord> records;
  std::vector<CapturedWait> waits;  ///< In time order.
  std::vector<Gap> gaps;
  size_t records_read = 0;  ///< With those that were left out.
  /// Keeps rings mapped for as long as stacks may point into them.
  std::vector<std::shared_ptr<const void>> lenders;

  /// Draining thread, before handing over: a copy that lives as long as the batch.
  std::string_view keep(std::string_view bytes);

  const CapturedExtras* keep(CapturedExtras extras);

  /// Draining thread, at any time, once: copies the stacks that are still needed, within `budget` bytes.
  /// The rest are shed. Returns the bytes copied.
  size_t recall_stacks(size_t budget);

  /// Naming thread, for each sample in turn: calls `use` with it, and again if its stack was recalled
  /// meanwhile. Returns the last result. `use` must be safe on a stack of garbage.
  template <class Use>
  auto with_sample(size_t position, const Use& use) {
    const auto& sample = std::get<SampleRecord>(records[position].body);
    if (!recalled_.load(std::memory_order_acquire)) {
      auto result = use(sample);
      if ((progress_.exchange(position + 1, std::memory_order_acq_rel) & kRecalled) == 0) return result;
    }
    SampleRecord moved = sample;
    moved.stack = copies_[position];
    moved.stack_shed = sample.stack_shed || moved.stack.size() != sample.stack.size();
    return use(moved);
  }

  /// Naming thread: no stack is needed any more.
  void finish() { progress_.store(records.size(), std::memory_order_release); }

  /// Draining thread: counts bytes that a record holds.
  void charge(size_t bytes) { kept_bytes_ += bytes; }
  size_t memory() const { return (records.capacity() * sizeof(PerfRecord)) + kept_bytes_; }

 private:
  static constexpr size_t kRecalled = size_t{1} << (sizeof(size_t) * 8 - 1);

  std::deque<std::string> kept_;
  std::deque<CapturedExtras> extras_;
  size_t kept_bytes_ = 0;
  /// The first record whose stack may still be read, and `kRecalled`.
  std::atomic<size_t> progress_ = 0;
  std::atomic<bool> recalled_ = false;
  std::vector<std::string> copies_;
};

}  // namespace corescope
