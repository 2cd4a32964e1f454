#pragma once

#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "formats/bytes/compression.h"
#include "formats/model/segment_header.h"
#include "formats/model/source_lines.h"
#include "formats/segment/counters_section.h"
#include "formats/segment/footer_sections.h"
#include "formats/segment/framing.h"
#include "formats/segment/samples_section.h"

namespace corescope {

/// A part of a segment that cannot be trusted.
struct Damage {
  std::string cause;
  std::string lost;   ///< What is gone, in words.
  MonoInterval span;  ///< From when to when; may be empty.
  bool samples_lost = false;
  /// Where only single samples are lost, and not all of `span`: which.
  std::vector<Gap> gaps;
};

/// What a segment has of waits in some time.
struct StoredWaits {
  std::vector<ThreadWait> list;
  std::vector<std::pair<MonoInterval, WaitLosses>> losses;  ///< With the span of the block that has each.
  MonoTime named_by;                                        ///< The dictionary has all their names by then.
};

using DamageSink = std::function<void(const Damage&)>;

/// Reads one segment file as far as it was written when it was opened. Holds no descriptor between calls,
/// so thousands can be open, and any thread may call it. Reads throw `Error` if the file has gone.
class SegmentReader {
 public:
  /// Throws `MalformedData` if the file is no segment. Damage goes to `report`, now and in later reads.
  SegmentReader(std::string path, const DamageSink& report);

  const std::string& path() const { return path_; }
  const SegmentHeader& header() const { return header_; }
  MonoInterval span() const { return span_; }
  const std::vector<Gap>& gaps() const { return stretches_.gaps; }
  /// Only those that are stored: the header's fact `reduced` implies more.
  const std::vector<Degradation>& degradations() const { return stretches_.degraded; }
  uint64_t size() const { return size_; }
  bool sealed() const { return footer_.has_value(); }

  /// The time of each block, in order.
  std::vector<MonoInterval> block_spans(const DamageSink& report) const;

  /// Visits the tracks of every block that overlaps `span`, whole, in time order.
  void read_samples(MonoInterval span, const TrackFilter& wanted, const TrackVisitor& visit,
                    const DamageSink& report, const std::stop_token& stop = {},
                    const std::function<void(MonoInterval)>& after_block = {}) const;

  /// At least the entries that samples before `until` use. After damage, ids past its end are unknown.
  Dictionary read_dictionary(MonoTime until, const DamageSink& report) const;

  /// Each visits what overlaps `span`, which may also be stored in the next segment.
  void read_counters(MonoInterval span, MetricSet wanted, const ReadingVisitor& visit,
                     const DamageSink& report, const std::stop_token& stop = {}) const;
  void read_intervals(MonoInterval span, const std::function<void(TraceInterval&)>& visit,
                      const DamageSink& report, const std::stop_token& stop = {}) const;
  /// The waits that touch `span`, which may also be stored in later segments. One that is still open at the
  /// segment's end lasts until then.
  StoredWaits read_waits(MonoInterval span, const DamageSink& report, const std::stop_token& stop = {}) const;
  std::vector<Mark> read_marks(const DamageSink& report) const;
  /// Of the whole segment, since a name may be found long after its cgroup's first sample.
  StoredWorkloads read_workloads(const DamageSink& report) const;

  /// From the file beside the segment, or else from its footer; none if it was never symbolized.
  SourceLines read_lines(const DamageSink& report) const;
  /// For a segment that has no name, and so nothing beside it.
  void take_lines_from(std::string path) { lines_path_ = std::move(path); }
  /// These come from the footer, or from the samples where there is none to trust.
  Totals read_totals(const DamageSink& report) const;
  Summary read_summary(Nanos step, const DamageSink& report) const;

  /// Always from the samples.
  Totals count_totals(const DamageSink& report) const;

  /// Checks every checksum and returns the stored bytes of each section type, indexed by the type.
  std::vector<uint64_t> verify(const DamageSink& report) const;

 private:
  using BlockVisitor = std::function<bool(const BlockDirectory&)>;
  /// What blocks hold and the footer repeats.
  struct Stretches {
    std::vector<Gap> gaps;
    std::vector<Degradation> degraded;
  };

  File reopen() const;
  void read_header(const File& file);
  bool read_footer(const File& file);
  std::vector<BlockPlace> scan(const File& file, Stretches& found, const DamageSink& report) const;
  std::vector<BlockPlace> read_index(const File& file, const DamageSink& report) const;
  void visit_blocks(const File& file, MonoInterval span, const DamageSink& report,
                    const BlockVisitor& visit) const;
  /// The `nth` section of a type in the footer, decoded. Empty if it is not there or is damaged.
  template <class Decode>
  auto from_footer(const File& file, SectionType type, const Decode& decode, size_t nth = 0) const
      -> std::optional<decltype(decode(std::string_view()))>;

  std::string path_;
  std::string lines_path_;  ///< Empty for the usual place.
  uint64_t size_ = 0;
  SegmentHeader header_;
  MonoInterval span_;
  Stretches stretches_;
  std::optional<BlockDirectory> footer_;
  std::vector<BlockPlace> scanned_;  ///< Stands in for the index where there is no footer.
};

/// Each root's number, for every node: why the stacks through it ended.
std::vector<uint8_t> root_of_each_node(const Dictionary& dictionary);

}  // namespace corescope
