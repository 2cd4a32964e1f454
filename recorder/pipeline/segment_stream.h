#pragma once

#include <map>
#include <optional>

#include "formats/segment/segment_encoder.h"
#include "recorder/pipeline/batch.h"
#include "recorder/pipeline/open_blocks.h"
#include "recorder/pipeline/side_inbox.h"
#include "recorder/storage/segment_store.h"
#include "recorder/waits/wait_stream.h"
#include "recorder/workloads/workload_finder.h"
#include "symbolizer/symbolizer.h"

namespace corescope {

struct RotationPolicy {
  Nanos length = 5min;
  uint64_t bytes = uint64_t{64} << 20;
  size_t dictionary_bytes = size_t{20} << 20;  ///< In memory.
};

struct StreamCounts {
  uint64_t samples = 0;
  uint64_t lost = 0;
  bool uncounted_losses = false;
  DegradedCounts degraded{};
  uint64_t waits = 0;
  uint64_t segments = 0;
  uint64_t bytes = 0;
};

/// The work of the naming thread: names each batch's samples, gathers them into blocks and the blocks into
/// segments.
class SegmentStream {
 public:
  /// Samples that wait for their names keep at most `waiting_bytes`. `waits` is null if none are recorded,
  /// and `workloads` if no names of pods and containers are.
  SegmentStream(Symbolizer& symbolizer, SegmentStore& writer, RotationPolicy rotation,
                std::shared_ptr<SideInbox> inbox = std::make_shared<SideInbox>(),
                size_t waiting_bytes = size_t{24} << 20, WaitStream* waits = nullptr,
                WorkloadFinder* workloads = nullptr)
      : symbolizer_(symbolizer),
        writer_(writer),
        rotation_(rotation),
        inbox_(std::move(inbox)),
        blocks_(symbolizer, waiting_bytes),
        waits_(waits),
        workloads_(workloads) {}

  void process(Batch& batch);

  /// Goes on with the samples whose errands have ended, and writes the blocks that were waiting for them.
  void take_news();

  /// Goes on with all samples that wait.
  void retry_waiting();

  /// Call it after the last batch, so that the waits which are going on are not left out.
  void note_open_waits();

  /// Call it after the last batch, for as long as it returns true: names of containers are on their way.
  bool awaits_workloads();

  /// Seals the last segment. Samples that still wait go without.
  void finish();

  size_t waiting_bytes() const {
    return blocks_.waiting_bytes() + (waits_ != nullptr ? waits_->waiting_bytes() : 0);
  }
  /// The naming thread's time that went into something else than records.
  Nanos survey_time() const { return waits_ != nullptr ? waits_->survey_time() : 0ns; }
  StreamCounts counts() const;
  const Symbolizer& symbolizer() const { return symbolizer_; }

 private:
  void start_segment(const Batch& batch);
  void add_samples(Batch& batch);
  void discard(const Batch& batch);
  void look_for_workloads(MonoTime now);
  void close_block();
  void write_blocks();
  void write_and_rotate();
  void seal();
  bool is_due_for_rotation() const;

  Symbolizer& symbolizer_;
  SegmentStore& writer_;
  RotationPolicy rotation_;
  std::shared_ptr<SideInbox> inbox_;
  std::shared_ptr<const SegmentHeader> setup_;
  std::optional<SegmentEncoder> encoder_;
  std::string segment_name_;
  OpenBlocks blocks_;
  WaitStream* waits_;
  WorkloadFinder* workloads_;
  MonoInterval block_span_;  ///< Of the newest.
  std::optional<MonoTime> due_since_;
  /// While the writer has no room: since when, and the samples of each CPU that were dropped.
  std::optional<MonoInterval> outage_;
  std::map<CpuId, uint64_t> dropped_;
  StreamCounts counts_;
};

}  // namespace corescope
