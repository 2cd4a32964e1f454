#include "analysis/export/side_copier.h"

#include <algorithm>

#include "analysis/counters/marks.h"

namespace corescope {

void SideCopier::read_from(const Segment& segment, WallInterval chunk) {
  const auto belongs = [&](MonoInterval span) {
    return chunk.contains(std::max(segment.clock.to_wall(span.start), query_.span.start));
  };
  const auto moved = [&](MonoInterval span) { return clock_.to_mono(segment.clock.to_wall(span)); };
  const auto take_reading = [&](const StoredReading& stored) {
    if (!belongs(stored.span) || moved(stored.span).start < MonoTime()) return;
    Reading& reading = ahead_.readings.emplace_back(Reading{moved(stored.span), stored.complete, {}});
    for (const StoredValue& value : stored.values) {
      if (value.series->cpu == kUnknownCpu || query_.has_cpu(value.series->cpu))
        reading.values.push_back({*value.series, value.text != nullptr ? 0 : value.number,
                                  value.text != nullptr ? *value.text : ""});
    }
  };
  const auto take_interval = [&](TraceInterval& interval) {
    if (!belongs(interval.span) || (!query_.has_cpu(interval.cpu) && is_of_cpu(interval.kind))) return;
    interval.span = moved(interval.span);
    ahead_.intervals.push_back(std::move(interval));
  };
  const DamageSink report = inquiry_.damage_sink(segment);
  if (segment.header().has_counters())
    segment.reader.read_counters(segment.clock.to_mono(chunk), MetricSet().set(), take_reading, report);
  if (segment.header().has_traces())
    segment.reader.read_intervals(segment.clock.to_mono(chunk), take_interval, report);
}

void SideCopier::read_more() {
  const WallInterval chunk = chunks_[next_chunk_++];
  for (const Segment& segment : inquiry_.recording.segments()) {
    if (segment.span.overlaps({chunk.start, chunk.end + kLatestArrival}))
      inquiry_.read_segment(segment, [&] { read_from(segment, chunk); });
  }
  for (WallMark& mark : marks_in(inquiry_, chunk))
    ahead_.marks.push_back({clock_.to_mono(mark.time), mark.source, mark.level, std::move(mark.text)});
}

std::optional<MonoTime> SideCopier::next_start() {
  while (ahead_.empty() && next_chunk_ < chunks_.size()) read_more();
  if (ahead_.empty()) return std::nullopt;
  MonoTime earliest = MonoTime::max();
  for (const Reading& reading : ahead_.readings) earliest = std::min(earliest, reading.span.start);
  for (const Mark& mark : ahead_.marks) earliest = std::min(earliest, mark.time);
  for (const TraceInterval& interval : ahead_.intervals) earliest = std::min(earliest, interval.span.start);
  return earliest;
}

SideRecords SideCopier::take_before(MonoTime time) {
  while (next_chunk_ < chunks_.size() && chunks_[next_chunk_].start < clock_.to_wall(time)) read_more();
  const auto take = [time](auto& from, const auto& start_of) {
    const auto later = std::ranges::stable_partition(from, [&](const auto& record) {
                         return start_of(record) < time;
                       }).begin();
    std::remove_reference_t<decltype(from)> taken(std::make_move_iterator(from.begin()),
                                                  std::make_move_iterator(later));
    from.erase(from.begin(), later);
    return taken;
  };
  const auto start_of = [](const auto& record) { return record.span.start; };
  return {take(ahead_.readings, start_of), take(ahead_.marks, [](const Mark& mark) { return mark.time; }),
          take(ahead_.intervals, start_of)};
}

}  // namespace corescope
