#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>

#include "formats/model/block_builder.h"
#include "formats/segment/segment_encoder.h"
#include "recorder/pipeline/batch.h"
#include "recorder/pipeline/side_inbox.h"
#include "recorder/storage/segment_store.h"
#include "symbolizer/symbolizer.h"

namespace corescope {

struct RotationPolicy {
  Nanos length = 5min;
  uint64_t bytes = uint64_t{64} << 20;
};

struct StreamCounts {
  uint64_t samples = 0;
  uint64_t lost = 0;
  bool uncounted_losses = false;
  uint64_t stacks_shed = 0;
  uint64_t segments = 0;
  uint64_t bytes = 0;
};

/// The work of the naming thread: names each batch's samples, gathers them into blocks and the blocks into
/// segments.
class SegmentStream {
 public:
  SegmentStream(Symbolizer& symbolizer, SegmentStore& writer, RotationPolicy rotation,
                std::shared_ptr<SideInbox> inbox = std::make_shared<SideInbox>())
      : symbolizer_(symbolizer), writer_(writer), rotation_(rotation), inbox_(std::move(inbox)) {}

  void process(Batch& batch);

  /// Seals the last segment.
  void finish();

  const StreamCounts& counts() const { return counts_; }

 private:
  void start_segment(const Batch& batch);
  void add_samples(Batch& batch);
  void discard(const Batch& batch);
  void write_block();
  void seal();
  bool is_due_for_rotation() const;

  Symbolizer& symbolizer_;
  SegmentStore& writer_;
  RotationPolicy rotation_;
  std::shared_ptr<SideInbox> inbox_;
  std::shared_ptr<const SegmentHeader> setup_;
  std::optional<SegmentEncoder> encoder_;
  std::string segment_name_;
  BlockBuilder block_;
  MonoInterval block_span_;
  /// While the writer has no room: since when, and the samples of each CPU that were dropped.
  std::optional<MonoInterval> outage_;
  std::map<CpuId, uint64_t> dropped_;
  StreamCounts counts_;
};

}  // namespace corescope
