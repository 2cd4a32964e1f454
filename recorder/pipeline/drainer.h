#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "formats/perf/record_decoder.h"
#include "recorder/bpf/capture_ring.h"
#include "recorder/events/ring.h"
#include "recorder/pipeline/batch_queue.h"
#include "recorder/pipeline/mapping_limiter.h"

namespace corescope {

/// What is given up as the queue grows, each from so many bytes on.
struct ShedLimits {
  size_t stacks = size_t{40} << 20;
  size_t samples = size_t{48} << 20;
  /// From here on the rings are left to fill, so the kernel counts the loss and the processes are read again.
  /// One batch takes at most half of this.
  size_t everything = size_t{64} << 20;
};

/// Empties the rings into batches. It only moves memory: it never waits for a file or for another thread.
class Drainer {
 public:
  Drainer(const RecordDecoder& decoder, BatchQueue& queue, MonoTime start, ShedLimits limits = {})
      : decoder_(decoder), queue_(queue), limits_(limits), reached_(start) {}

  /// Replaces any earlier ring of the CPU.
  void set_ring(CpuId cpu, std::shared_ptr<Ring> ring);
  /// For samples that leave their stacks to the BPF program. `cpu_of_ring` says which CPU's captures belong
  /// to a ring, where that is not its own.
  void set_captures(std::shared_ptr<CaptureRing> ring,
                    std::function<CpuId(CpuId)> cpu_of_ring = std::identity());
  /// Call it just before sampling begins. Mappings have been reported since before the processes were read,
  /// and may have filled the rings. It moves them into the first batch, and returns that batch's new start.
  MonoTime make_room(const std::function<MonoTime()>& clock);
  /// How soon to drain again, so that the ring of captures gets about a quarter full at its recent rate.
  Nanos capture_interval() const { return capture_interval_; }

  /// Adds to the next batch.
  void note_gap(const Gap& gap) { add_gap(gaps_, gap); }
  void note_missed_records() { missed_records_ = true; }

  /// Hands over every record from before `clocks.mono`, which must have been read before this call.
  /// That orders the CPUs: what caused such a record was in its own ring by then, and every ring is read
  /// after then. Later records wait in their rings. Returns the batch, or null if none was made.
  std::shared_ptr<const Batch> drain(ClockPair clocks, std::shared_ptr<const SegmentHeader> setup);

  /// Gives the rings their room back, and frees the batches that are done with. `drain` begins with this.
  void end_loan();

  /// The kernel reports a loss with the next record, and after the last drain there is none.
  void note_unreported_losses(MonoTime now);

  MonoTime last_record_on(CpuId cpu) const { return sources_.at(cpu).last_record; }

 private:
  struct Source {
    std::shared_ptr<Ring> ring;
    MonoTime last_record;
    std::optional<MonoTime> throttled_since;
    bool was_idle = false;
    /// `make_room` found the ring full, and nothing has come since. A loss that the kernel reports next is
    /// from before any sample.
    bool owes_early_loss = false;
  };

  void read_records(CpuId cpu, Source& source, bool shed_samples, Batch& batch);
  void read_ring(CpuId cpu, Source& source, bool shed_samples, Batch& batch);
  void take(PerfRecord record, bool in_ring, Source& source, bool shed_samples, Batch& batch);
  void read_captures(Batch& batch);
  void add_captures(Batch& batch);
  void end_throttle(CpuId cpu, Source& source, MonoTime time);

  const RecordDecoder& decoder_;
  BatchQueue& queue_;
  ShedLimits limits_;
  MonoTime reached_;
  std::map<CpuId, Source> sources_;
  std::shared_ptr<CaptureRing> captures_;
  std::function<CpuId(CpuId)> cpu_of_ring_;
  Nanos capture_interval_ = kMaxTime;
  std::vector<PerfRecord> unordered_;
  MappingLimiter mappings_;
  std::vector<Gap> gaps_;
  bool missed_records_ = false;
  std::shared_ptr<Batch> first_;
  std::shared_ptr<Batch> on_loan_;
  /// They are freed here. Another thread would take the lock of this one's heap for that, and on a crowded
  /// host it can be off its CPU with that lock for longer than a ring lasts.
  std::deque<std::shared_ptr<Batch>> handed_over_;
};

}  // namespace corescope
