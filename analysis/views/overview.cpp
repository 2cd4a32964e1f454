#include "analysis/views/overview.h"

#include <mutex>

namespace corescope {

Overview build_overview(const Inquiry& inquiry) {
  Overview overview;
  overview.by_event.resize(inquiry.recording.events().size());
  std::mutex mutex;
  inquiry.for_each_segment(inquiry.recording.span(), [&](const Segment& segment) {
    const DamageSink report = inquiry.damage_sink(segment);
    bool damaged = false;
    const std::vector<uint64_t> bytes = segment.reader.verify([&](const Damage& damage) {
      damaged = true;
      report(damage);
    });
    const Totals totals = damaged ? segment.reader.count_totals(report) : segment.reader.read_totals(report);
    const std::scoped_lock lock(mutex);
    for (size_t event = 0; event < totals.by_event.size(); ++event) {
      const auto known = std::ranges::find(inquiry.recording.events(), segment.header().events[event].name,
                                           &EventInfo::name);
      overview.by_event[static_cast<size_t>(known - inquiry.recording.events().begin())] +=
          totals.by_event[event];
      overview.samples += totals.by_event[event];
    }
    std::ranges::transform(overview.by_kind, totals.by_kind, overview.by_kind.begin(), std::plus());
    std::ranges::transform(overview.by_stack_end, totals.by_stack_end, overview.by_stack_end.begin(),
                           std::plus());
    overview.bytes += segment.reader.size();
    overview.dictionary_bytes += bytes[index_of(SectionType::dictionary)];
    overview.sample_bytes += bytes[index_of(SectionType::samples)];
    overview.counter_bytes += bytes[index_of(SectionType::counters)] + bytes[index_of(SectionType::marks)];
    overview.trace_bytes += bytes[index_of(SectionType::intervals)];
    overview.wait_bytes += bytes[index_of(SectionType::waits)] + bytes[index_of(SectionType::wait_index)];
    for (const SectionType type : {SectionType::index, SectionType::totals, SectionType::summary}) {
      overview.footer_bytes += bytes[index_of(type)];
    }
    if (!segment.reader.sealed()) ++overview.unsealed;
  });

  overview.gaps = inquiry.gaps({WallTime(-kMaxTime), WallTime(kMaxTime)});
  std::ranges::stable_sort(overview.gaps, {},
                           [](const WallGap& gap) { return std::pair(gap.span.start, gap.cpu); });
  for (const WallGap& gap : overview.gaps) overview.lost += gap.samples;
  for (const Segment& segment : inquiry.recording.segments()) {
    if (overview.recorded.empty() || segment.span.start > overview.recorded.back().end + 1ms)
      overview.recorded.push_back(segment.span);
    overview.recorded.back() = overview.recorded.back().joined_with(segment.span);
  }
  return overview;
}

}  // namespace corescope
