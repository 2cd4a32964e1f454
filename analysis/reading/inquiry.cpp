#include "analysis/reading/inquiry.h"

#include <algorithm>

#include "analysis/reading/parallel.h"

namespace corescope {

void Inquiry::throw_if_stopped() const {
  if (stop.stop_requested()) throw Cancelled();
}

void Inquiry::read_segment(const Segment& segment, const std::function<void()>& work) const {
  throw_if_stopped();
  try {
    work();
  } catch (const Error& error) {
    damage_.add(segment, {error.what(), "samples", segment.reader.span(), true});
  }
  throw_if_stopped();
}

void Inquiry::for_each_segment(WallInterval span, const std::function<void(const Segment&)>& work) const {
  std::vector<const Segment*> wanted;
  for (const Segment& segment : recording.segments()) {
    if (segment.span.overlaps(span)) wanted.push_back(&segment);
  }
  throw_if_stopped();
  run_in_parallel(wanted.size(), [&](size_t position) {
    read_segment(*wanted[position], [&] { work(*wanted[position]); });
  });
}

std::shared_ptr<const Dictionary> Inquiry::dictionary(const Segment& segment, WallTime until,
                                                      bool shows_interpreter) const {
  return recording.origin().cache->dictionary(segment, until, shows_interpreter, damage_sink(segment));
}

std::shared_ptr<const Summary> Inquiry::summary(const Segment& segment, Nanos step) const {
  return recording.origin().cache->summary(segment, step, damage_sink(segment));
}

StoredWorkloads Inquiry::workloads(WallInterval span) const {
  StoredWorkloads all;
  for (const Segment& segment : recording.segments()) {
    // A reading may be stored in the segment after its own.
    if (!segment.span.overlaps({span.start, span.end + kLatestArrival})) continue;
    read_segment(segment, [&] {
      // Of a container that was renamed, the later name.
      StoredWorkloads later = segment.reader.read_workloads(damage_sink(segment));
      for (auto& [cgroup, names] : later) all.insert_or_assign(cgroup, std::move(names));
    });
  }
  return all;
}

DamageSink Inquiry::damage_sink(const Segment& segment) const {
  return [this, &segment](const Damage& damage) { damage_.add(segment, damage); };
}

std::vector<WallGap> Inquiry::gaps(WallInterval span) const {
  std::vector<WallGap> all = recording.known_gaps(span);
  std::ranges::move(damage_.gaps(span), std::back_inserter(all));
  return all;
}

void Inquiry::find_damage(WallInterval span) const {
  for_each_segment(span, [&](const Segment& segment) {
    segment.reader.read_samples(
        segment.clock.to_mono(span.clipped_to(segment.span)), [](CpuId, EventId) { return true; },
        [](const Track&) {}, damage_sink(segment), stop);
  });
}

std::vector<WallInterval> Inquiry::chunks_of(WallInterval span, Nanos length) const {
  if (span.length() <= length) return {span};
  std::vector<WallTime> edges;
  std::mutex mutex;
  for_each_segment(span, [&](const Segment& segment) {
    const std::vector<MonoInterval> blocks = segment.reader.block_spans(damage_sink(segment));
    const std::scoped_lock lock(mutex);
    for (const MonoInterval block : blocks) edges.push_back(segment.clock.to_wall(block.start));
  });
  std::ranges::sort(edges);
  std::vector<WallInterval> chunks{span};
  for (const WallTime edge : edges) {
    if (edge < chunks.back().start + length || edge >= span.end) continue;
    chunks.back().end = edge;
    chunks.push_back({edge, span.end});
  }
  return chunks;
}

}  // namespace corescope
