#include "formats/segment/event_sections.h"
#include "formats/segment/section_use.h"
#include "formats/segment/segment_reader.h"
// The parts of `SegmentReader` that read what is not samples.

namespace corescope {

void SegmentReader::read_counters(MonoInterval span, MetricSet wanted, const ReadingVisitor& visit,
                                  const DamageSink& report, const std::stop_token& stop) const {
  const File file = reopen();
  CountersDecoder decoder(wanted, span);
  MonoTime reached = span_.start;
  visit_blocks(file, {span_.start, span.end + kLatestArrival}, report, [&](const BlockDirectory& block) {
    if (std::exchange(reached, block.span.end) != block.span.start) decoder.forget_levels();
    const bool intact = use_sections(block, SectionType::counters, {{}, "counters", block.span, false},
                                     report, [&](const SectionEntry& entry) {
                                       decoder.decode(read_section(file, entry), block.span.start, visit);
                                     });
    if (!intact) decoder.forget_levels();
    return !stop.stop_requested();
  });
}

std::vector<Mark> SegmentReader::read_marks(const DamageSink& report) const {
  const File file = reopen();
  if (footer_ && !holds(*footer_, SectionType::marks)) return {};
  if (auto all = from_footer(file, SectionType::marks, decode_marks)) return std::move(*all);
  std::vector<Mark> marks;
  visit_blocks(file, span_, report, [&](const BlockDirectory& block) {
    use_sections(block, SectionType::marks, {{}, "marks and log lines", block.span, false}, report,
                 [&](const SectionEntry& entry) {
                   std::ranges::move(decode_marks(read_compressed(file, entry)), std::back_inserter(marks));
                 });
    return true;
  });
  return marks;
}

void SegmentReader::read_intervals(MonoInterval span, const std::function<void(TraceInterval&)>& visit,
                                   const DamageSink& report, const std::stop_token& stop) const {
  // The recorder cuts open intervals at each flush, so none is stored much later than its time.
  constexpr Nanos kLatestPiece = 5s;
  const File file = reopen();
  visit_blocks(file, {span.start, span.end + kLatestPiece}, report, [&](const BlockDirectory& block) {
    use_sections(block, SectionType::intervals, {{}, "traced intervals", block.span, false}, report,
                 [&](const SectionEntry& entry) {
                   for (TraceInterval& interval : decode_intervals(read_compressed(file, entry))) {
                     if (interval.span.start < span.end && interval.span.end >= span.start) visit(interval);
                   }
                 });
    return !stop.stop_requested();
  });
}

}  // namespace corescope
