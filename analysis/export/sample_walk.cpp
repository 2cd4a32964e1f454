#include "analysis/export/sample_walk.h"

#include "analysis/query/sample_filter.h"

namespace corescope {

void walk_samples(const Inquiry& inquiry, const Segment& segment, Query query, WalkedEvents events,
                  const std::function<void(MonoInterval block, std::span<const WalkedSample>)>& visit,
                  Unmatched unmatched) {
  if (segment.header().events.empty()) return;
  if (events == WalkedEvents::all) query.event = segment.header().events.front().name;
  const SampleFilter filter(inquiry, segment, query);
  const auto wanted = [&](CpuId cpu, EventId event) {
    return events == WalkedEvents::all ? query.has_cpu(cpu) : filter.wants_track(cpu, event);
  };
  const MonoInterval span = segment.clock.to_mono(query.span.clipped_to(segment.span));
  std::vector<WalkedSample> samples;
  const auto take = [&](const Track& track) {
    for (const Sample& sample : track.samples) {
      if (!filter.in_span(sample)) continue;
      if (const bool matches = filter.matches(sample); matches || unmatched == Unmatched::visited)
        samples.push_back({track.cpu, track.event, sample, matches});
    }
  };
  segment.reader.read_samples(span, wanted, take, inquiry.damage_sink(segment), {}, [&](MonoInterval block) {
    inquiry.throw_if_stopped();
    std::ranges::stable_sort(samples, {}, [](const WalkedSample& walked) { return walked.sample.time; });
    visit(block.clipped_to(span), samples);
    samples.clear();
  });
}

}  // namespace corescope
