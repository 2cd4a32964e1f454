#include <set>

#include "analysis/export/export.h"
#include "analysis/export/side_copier.h"
#include "analysis/export/wait_copier.h"
#include "analysis/waits/wait_walk.h"
#include "formats/model/block_builder.h"
#include "formats/model/busy_rates.h"
#include "formats/model/name_copier.h"
#include "formats/segment/segment_encoder.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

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

void note_what_was_recorded(const Recording& recording, WallInterval span, SegmentHeader& made) {
  for (const Segment& segment : recording.segments()) {
    if (!segment.span.overlaps(span)) continue;
    for (const char* key : {"sched", "irq", "block", "pid_namespace"}) {
      if (segment.header().facts.contains(key)) made.facts[key] = segment.header().fact(key);
    }
    if (segment.header().has_counters()) made.facts["counters"] = "yes";
    if (segment.header().has_waits()) made.facts["waits"] = "on";
  }
  if (const Nanos missing = time_without_waits(recording, span); made.has_waits() && missing != 0ns)
    made.facts["ms_without_waits"] = std::to_string(missing / 1ms);
}

void copy_all_names(const Dictionary& source, NameCopier& copier) {
  if (source.threads.empty() || source.leaf.empty()) return;
  for (size_t thread = 0; thread < source.threads.size(); ++thread)
    copier.copy(ThreadStack{id_at<ThreadId>(thread), StackId{}});
  for (size_t stack = 0; stack < source.leaf.size(); ++stack)
    copier.copy(ThreadStack{ThreadId{}, id_at<StackId>(stack)});
}

/// Writes the blocks of an extract with the names of their cgroups. Those of other cgroups stay behind.
class ExtractWriter {
 public:
  ExtractWriter(SegmentEncoder& encoder, const DictionaryBuilder& names, StoredWorkloads workloads,
                OutputFile& out)
      : encoder_(encoder), names_(names), unused_(std::move(workloads)), out_(out) {}

  void write(Block block) {
    StoredWorkloads used;
    const auto use = [&](const std::string& cgroup) { used.insert(unused_.extract(cgroup)); };
    const std::vector<std::string>& cgroups = names_.dictionary().cgroups;
    std::ranges::for_each(std::span(cgroups).subspan(std::exchange(known_cgroups_, cgroups.size())), use);
    for_each_cgroup(block.side.readings, use);
    encoder_.add_workloads(used);
    out_.write(encoder_.encode(std::move(block), names_));
  }

 private:
  SegmentEncoder& encoder_;
  const DictionaryBuilder& names_;
  StoredWorkloads unused_;
  OutputFile& out_;
  size_t known_cgroups_ = 0;
};

}  // namespace

uint64_t extract_segment(const Inquiry& inquiry, const Query& query, WalkedEvents events, OutputFile& out,
                         const WalkProgress& progress, const ExtractOptions& options) {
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
  note_what_was_recorded(inquiry.recording, query.span, made);
  if (options.edit_facts) options.edit_facts(made.facts);
  SegmentEncoder encoder(std::move(made));
  const SegmentHeader& header = encoder.header();
  SideCopier side(inquiry, query, header.clock);
  DictionaryBuilder names;
  ExtractWriter writer(encoder, names, inquiry.workloads(query.span), out);
  SourceLines lines;
  MonoTime reached = header.clock.mono;
  uint64_t written = 0;
  WaitCopier waits(inquiry, query, header.clock, names, lines);
  for (const Segment* segment : segments) {
    const DamageSink report = inquiry.damage_sink(*segment);
    const Dictionary source = segment->reader.read_dictionary(
        segment->clock.to_mono(std::min(query.span.end, segment->span.end)), report);
    const SourceLines source_lines = segment->reader.read_lines(report);
    NameCopier copier(source, source_lines, names, lines);
    if (options.keeps_all_names) copy_all_names(source, copier);
    const Nanos shift = segment->clock.offset() - header.clock.offset();
    walk_samples(inquiry, *segment, query, events,
                 [&](MonoInterval span, std::span<const WalkedSample> samples) {
                   BlockBuilder block;
                   for (auto [cpu, event, sample, matches] : samples) {
                     const EventInfo& info = segment->header().events[index_of(event)];
                     sample.time = std::max(sample.time + shift, reached);
                     const auto [thread, stack] = copier.copy(ThreadStack{sample.thread, sample.stack});
                     block.add(cpu,
                               id_at<EventId>(std::ranges::find(header.events, info.name, &EventInfo::name) -
                                              header.events.begin()),
                               {sample.time, sample.weight, thread, stack, sample.kind});
                     written += info.samples_in(sample.weight);
                   }
                   const MonoTime end = std::max(span.end + shift, reached + 1ns);
                   Block whole = block.take({std::exchange(reached, end), end});
                   whole.side = side.take_before(end);
                   whole.waits = waits.take_before(end);
                   writer.write(std::move(whole));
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
    writer.write({{std::exchange(reached, until), until}, {}, {}, side.take_before(until)});
  }
  WaitRecords last_waits = waits.take_before(MonoTime::max());
  // Readers take no names from a block of no length.
  const MonoTime last = last_waits.empty() ? end : end + 1ns;
  writer.write({.span = {end, last},
                .gaps = gaps_of_extract(inquiry, segments, query, header),
                .degraded = degradations_of_extract(inquiry, query, header),
                .waits = std::move(last_waits)});
  out.write(encoder.seal(lines));
  return written;
}

}  // namespace corescope
