#include <set>

#include "analysis/export/export.h"
#include "analysis/export/side_copier.h"
#include "formats/model/block_builder.h"
#include "formats/model/busy_rates.h"
#include "formats/segment/segment_encoder.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

/// Copies the entries that samples use from one segment's dictionary into that of the extract.
class NameCopier {
 public:
  NameCopier(Dictionary source, SourceLines source_lines, DictionaryBuilder& names, SourceLines& lines)
      : source_(std::move(source)), source_lines_(std::move(source_lines)), names_(names), lines_(lines) {}

  Sample copy(Sample sample) {
    const auto [thread, is_new_thread] = threads_.try_emplace(sample.thread);
    if (is_new_thread) thread->second = copy_thread(index_of(sample.thread));
    const auto [stack, is_new_stack] = stacks_.try_emplace(sample.stack);
    if (is_new_stack) stack->second = copy_stack(index_of(sample.stack));
    sample.thread = thread->second;
    sample.stack = stack->second;
    return sample;
  }

 private:
  ThreadId copy_thread(size_t id) {
    Thread thread = id < source_.threads.size() ? source_.threads[id] : Thread{.comm = "[damaged]"};
    thread.cgroup = names_.intern_cgroup(source_.cgroups[index_of(thread.cgroup)]);
    return names_.intern_thread(thread);
  }

  StackId copy_stack(size_t id) {
    if (id >= source_.leaf.size()) return names_.intern_stack({}, StackEnd::bad_frame, hint_);
    std::vector<FrameId> frames;
    NodeId node = source_.leaf[id];
    for (; !is_root(node); node = source_.parent[index_of(node)]) {
      const auto [frame, added] = frames_.try_emplace(source_.frame[index_of(node)]);
      if (added) frame->second = copy_frame(frame->first);
      frames.push_back(frame->second);
    }
    return names_.intern_stack(frames, id_at<StackEnd>(index_of(node)), hint_);
  }

  FrameId copy_frame(FrameId id) {
    const Frame& frame = source_.frames[index_of(id)];
    const Function& function = source_.functions[index_of(frame.function)];
    const FrameId copied =
        names_.intern_frame(names_.intern_function(names_.intern_module(source_.module_of(function)),
                                                   function.start, function.name),
                            frame.address);
    const auto steps = source_lines_.frames.find(id);
    if (steps == source_lines_.frames.end()) return copied;
    for (InlineStep& step : lines_.frames[copied] = steps->second) {
      const std::string& file = source_lines_.files[step.place.file];
      step.place.file = static_cast<uint32_t>(std::ranges::find(lines_.files, file) - lines_.files.begin());
      if (step.place.file == lines_.files.size()) lines_.files.push_back(file);
    }
    return copied;
  }

  Dictionary source_;
  SourceLines source_lines_;
  DictionaryBuilder& names_;
  SourceLines& lines_;
  absl::flat_hash_map<ThreadId, ThreadId> threads_;
  absl::flat_hash_map<StackId, StackId> stacks_;
  absl::flat_hash_map<FrameId, FrameId> frames_;
  StackHint hint_;
};

SegmentHeader header_of_extract(const std::vector<const Segment*>& segments, const Query& query,
                                WalkedEvents events) {
  SegmentHeader header = segments.front()->header();
  const WallTime start = std::max(query.span.start, segments.front()->span.start);
  header.clock = {segments.front()->clock.to_mono(start), start};
  header.events.clear();
  // These would speak for the whole extract. Its degradations say when they held.
  header.facts.erase("reduced");
  header.facts.erase("reduced_rate");

  std::set<CpuId> cpus;
  // With samples left out, a missing tick no longer says anything.
  const bool is_filtered = !query.kinds.all() || query.filters_threads() || query.filters_stacks();
  if (is_filtered)
    header.facts["selection"] = trimmed(describe_kinds(query.kinds) + " " + describe_filters(query));
  for (const Segment* segment : segments) {
    std::ranges::copy_if(segment->header().cpus, std::inserter(cpus, cpus.end()),
                         [&](CpuId cpu) { return query.has_cpu(cpu); });
    if (segment->header().fact("unwind") == "auto") header.facts["unwind"] = "auto";
    // Finer than the sources', or times would move by a second rounding.
    header.time_unit = std::min<Nanos>({header.time_unit, segment->header().time_unit, 1us});
    for (const EventInfo& event : segment->header().events) {
      if (events == WalkedEvents::selected && event.name != query.event) continue;
      auto known = std::ranges::find(header.events, event.name, &EventInfo::name);
      if (known == header.events.end()) known = header.events.insert(known, event);
      for (const auto& [cpu, rate] : event.busy_rates)
        known->busy_rates[cpu] = std::max(known->busy_rates[cpu], rate);
      known->period = std::max(known->period, event.period);
      known->samples_idle = known->samples_idle && event.samples_idle && !is_filtered;
    }
  }
  header.cpus.assign(cpus.begin(), cpus.end());
  store_busy_rates(header);
  return header;
}

/// The gaps of the selection, and as further ones the times and CPUs that no segment has.
std::vector<Gap> gaps_of_extract(const Inquiry& inquiry, const std::vector<const Segment*>& segments,
                                 const Query& query, const SegmentHeader& header) {
  std::vector<Gap> gaps;
  const auto add = [&](CpuId cpu, GapReason reason, WallInterval span, uint64_t samples) {
    const WallInterval inside = span.clipped_to({header.clock.wall, query.span.end});
    if (!inside.empty() && query.has_cpu(cpu))
      add_gap(gaps, {cpu, reason, header.clock.to_mono(inside), inside == span ? samples : 0});
  };
  for (const WallGap& gap : inquiry.gaps(query.span)) add(gap.cpu, gap.reason, gap.span, gap.samples);
  WallTime reached = header.clock.wall;
  for (const Segment* segment : segments) {
    for (const CpuId cpu : header.cpus) {
      if (segment->span.start > reached + 1ms) add(cpu, GapReason::paused, {reached, segment->span.start}, 0);
      if (!std::ranges::binary_search(segment->header().cpus, cpu))
        add(cpu, GapReason::paused, segment->span, 0);
    }
    reached = segment->span.end;
  }
  return gaps;
}

std::vector<Degradation> degradations_of_extract(const Inquiry& inquiry, const Query& query,
                                                 const SegmentHeader& header) {
  std::vector<Degradation> list;
  const WallInterval kept{header.clock.wall, query.span.end};
  for (const auto& [cpu, cause, span, samples] : inquiry.recording.degradations(kept)) {
    const WallInterval inside = span.clipped_to(kept);
    if (query.has_cpu(cpu))
      list.push_back({cpu, cause, header.clock.to_mono(inside), inside == span ? samples : 0});
  }
  return list;
}

}  // namespace

uint64_t extract_segment(const Inquiry& inquiry, const Query& query, WalkedEvents events, OutputFile& out,
                         const WalkProgress& progress) {
  std::vector<const Segment*> segments;
  for (const Segment& segment : inquiry.recording.segments()) {
    if (!segment.span.overlaps(query.span) || (segment.header().events.empty() && !segments.empty()))
      continue;
    // Counters alone give the header only for want of samples.
    if (!segments.empty() && segments.back()->header().events.empty()) segments.clear();
    if (!segments.empty() && segments.back()->span.end > segment.span.start + 1ms) {
      throw Error("the selection has segments that cover the same time; extract from one of them alone");
    }
    segments.push_back(&segment);
  }
  SegmentHeader made = header_of_extract(segments, query, events);
  for (const Segment& segment : inquiry.recording.segments()) {
    if (!segment.span.overlaps(query.span)) continue;
    for (const char* key : {"sched", "irq", "block", "pid_namespace"}) {
      if (segment.header().facts.contains(key)) made.facts[key] = segment.header().fact(key);
    }
    if (segment.header().has_counters()) made.facts["counters"] = "yes";
  }
  SegmentEncoder encoder(std::move(made));
  const SegmentHeader& header = encoder.header();
  SideCopier side(inquiry, query, header.clock);
  DictionaryBuilder names;
  SourceLines lines;
  MonoTime reached = header.clock.mono;
  uint64_t written = 0;
  for (const Segment* segment : segments) {
    const DamageSink report = inquiry.damage_sink(*segment);
    NameCopier copier(segment->reader.read_dictionary(
                          segment->clock.to_mono(std::min(query.span.end, segment->span.end)), report),
                      segment->reader.read_lines(report), names, lines);
    const Nanos shift = segment->clock.offset() - header.clock.offset();
    walk_samples(inquiry, *segment, query, events,
                 [&](MonoInterval span, std::span<const WalkedSample> samples) {
                   BlockBuilder block;
                   for (auto [cpu, event, sample] : samples) {
                     const EventInfo& info = segment->header().events[index_of(event)];
                     sample.time = std::max(sample.time + shift, reached);
                     block.add(cpu,
                               id_at<EventId>(std::ranges::find(header.events, info.name, &EventInfo::name) -
                                              header.events.begin()),
                               copier.copy(sample));
                     written += info.samples_in(sample.weight);
                   }
                   const MonoTime end = std::max(span.end + shift, reached + 1ns);
                   Block whole = block.take({std::exchange(reached, end), end});
                   whole.side = side.take_before(end);
                   out.write(encoder.encode(std::move(whole), names));
                   progress(ratio(header.clock.to_wall(end) - query.span.start, query.span.length()));
                 });
  }
  // Last, when reading has found all damage.
  const MonoTime end =
      std::max(reached, header.clock.to_mono(header.events.empty()
                                                 ? query.span.end
                                                 : std::min(query.span.end, segments.back()->span.end)));
  while (reached < end) {
    // A time with nothing in it is one block, however long.
    const MonoTime until = std::min(end, std::max(reached + 10s, side.next_start().value_or(end)));
    out.write(
        encoder.encode({{std::exchange(reached, until), until}, {}, {}, side.take_before(until)}, names));
  }
  out.write(encoder.encode({.span = {end, end},
                            .gaps = gaps_of_extract(inquiry, segments, query, header),
                            .degraded = degradations_of_extract(inquiry, query, header)},
                           names));
  out.write(encoder.seal(lines));
  return written;
}

}  // namespace corescope
