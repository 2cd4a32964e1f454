#pragma once

#include <string>
#include <vector>

#include "formats/bytes/compression.h"
#include "formats/model/dictionary_builder.h"
#include "formats/model/segment_header.h"
#include "formats/model/source_lines.h"
#include "formats/segment/counters_section.h"
#include "formats/segment/dictionary_section.h"
#include "formats/segment/footer_sections.h"
#include "formats/segment/framing.h"
#include "formats/segment/waits_section.h"

namespace corescope {

/// Turns blocks into the bytes of one segment file. Does no I/O: the caller appends what each call returns.
class SegmentEncoder {
 public:
  explicit SegmentEncoder(SegmentHeader header);

  /// Blocks must be in time order and must not overlap. Their ids are those of `names`, which must be
  /// the same builder in every call. The first call also returns the start of the file.
  std::string encode(Block block, const DictionaryBuilder& names);

  /// They go into the next block, and into the footer.
  void add_workloads(const StoredWorkloads& workloads);

  /// The footer, after at least one block. Nothing may follow it.
  std::string seal(const SourceLines& lines = {});

  const SegmentHeader& header() const { return header_; }
  uint64_t size() const { return size_; }
  MonoInterval span() const;

 private:
  Section compressed(SectionType type, std::string_view bytes);

  SegmentHeader header_;
  Compressor compressor_;
  DictionaryEncoder dictionary_;
  CountersEncoder counters_;
  std::vector<Mark> marks_;
  StoredWorkloads workloads_, unwritten_workloads_;
  std::vector<WaitPlace> wait_index_;
  OpenWaits open_waits_;
  size_t known_stacks_ = 0;
  uint64_t size_ = 0;
  std::vector<BlockPlace> index_;
  std::vector<Gap> gaps_;
  std::vector<Degradation> degraded_;
  Totals totals_;
  SummaryBuilder summary_;
};

}  // namespace corescope
