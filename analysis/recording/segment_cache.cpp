#include "analysis/recording/segment_cache.h"

#include "formats/model/languages.h"

namespace corescope {
namespace {

/// Passes damage on, and clears `is_whole`.
DamageSink watching(const DamageSink& report, bool& is_whole) {
  return [&](const Damage& damage) {
    is_whole = false;
    report(damage);
  };
}

size_t bytes_of(const Dictionary& dictionary) {
  constexpr size_t kBytesOfAName = 128;
  return (dictionary.parent.capacity() * (sizeof(NodeId) + sizeof(FrameId))) +
         (dictionary.frames.capacity() * sizeof(Frame)) +
         ((dictionary.functions.size() + dictionary.threads.size()) * kBytesOfAName) +
         (dictionary.workloads.size() * (sizeof(Workload) + (2 * kBytesOfAName)));
}

}  // namespace

std::shared_ptr<const Dictionary> SegmentCache::read_dictionary(const Segment& segment, MonoTime until,
                                                                bool shows_interpreter,
                                                                const DamageSink& report) {
  bool is_whole = true;
  const DamageSink watch = watching(report, is_whole);
  const auto read = std::make_shared<KeptDictionary>(
      KeptDictionary{segment.stamp, until,
                     with_language_lines(with_source_lines(segment.reader.read_dictionary(until, watch),
                                                           segment.reader.read_lines(watch)))});
  if (!shows_interpreter) read->dictionary = without_interpreter_frames(std::move(read->dictionary));
  const StoredWorkloads stored = segment.reader.read_workloads(watch);
  for (const std::string& cgroup : read->dictionary.cgroups)
    read->dictionary.workloads.push_back(workload_of(cgroup, stored));
  if (is_whole)
    dictionaries_.put({segment.reader.path(), shows_interpreter}, read, bytes_of(read->dictionary));
  return {read, &read->dictionary};
}

std::shared_ptr<const Dictionary> SegmentCache::dictionary(const Segment& segment, WallTime until,
                                                           bool shows_interpreter, const DamageSink& report) {
  const MonoTime needed = segment.clock.to_mono(std::min(until, segment.span.end));
  if (const auto kept = dictionaries_.find({segment.reader.path(), shows_interpreter});
      kept && kept->stamp == segment.stamp) {
    if (kept->until >= needed) return {kept, &kept->dictionary};
    // Whoever asks twice is browsing, and will ask again. Damage beyond what is needed is not theirs to hear
    // of.
    bool is_whole = true;
    auto all = read_dictionary(segment, segment.reader.span().end, shows_interpreter,
                               [&is_whole](const Damage&) { is_whole = false; });
    if (is_whole) return all;
  }
  return read_dictionary(segment, needed, shows_interpreter, report);
}

std::shared_ptr<const Summary> SegmentCache::summary(const Segment& segment, Nanos step,
                                                     const DamageSink& report) {
  auto kept = summaries_.find({segment.reader.path(), step});
  if (!kept || kept->stamp != segment.stamp) {
    bool is_whole = true;
    kept = std::make_shared<KeptSummary>(
        KeptSummary{segment.stamp, segment.reader.read_summary(step, watching(report, is_whole))});
    size_t bytes = 0;
    for (const SummaryRow& row : kept->summary.rows)
      bytes += sizeof row + (row.buckets.size() * sizeof(SummaryBucket));
    if (is_whole) summaries_.put({segment.reader.path(), step}, kept, bytes);
  }
  return {kept, &kept->summary};
}

}  // namespace corescope
