#include "analysis/counters/traces.h"

#include <algorithm>
#include <bit>
#include <set>

namespace corescope {
namespace {

using Runs = std::map<CpuId, std::vector<const Trace*>>;

void add_trace(const Trace& trace, WallInterval chunk, bool is_counted, Runs& runs, TraceTally& tally) {
  const WallInterval inside = trace.span.clipped_to(chunk);
  tally.total += std::max(0ns, inside.length());
  if (is_counted) {
    ++tally.count;
    ++tally.histogram[std::min<size_t>(std::bit_width(static_cast<uint64_t>(trace.span.length() / 1us)),
                                       tally.histogram.size() - 1)];
  }
  if (trace.span.length() > tally.longest)
    std::tie(tally.longest, tally.longest_start) = std::pair(trace.span.length(), trace.span.start);
  if (trace.kind != TraceKind::wait) return;
  const std::vector<const Trace*>& others = runs[trace.cpu];
  for (auto run = std::ranges::upper_bound(others, inside.start, {},
                                           [](const Trace* other) { return other->span.end; });
       run != others.end() && (*run)->span.start < inside.end; ++run) {
    tally.behind[{(*run)->number, (*run)->name}] += (*run)->span.clipped_to(inside).length();
  }
}

}  // namespace

std::vector<Trace> read_traces(const Inquiry& inquiry, const Query& query) {
  // Far enough to have the whole of nearly every interval that crosses an end.
  const WallInterval reach{query.span.start - 1s, query.span.end + 1s};
  std::vector<Trace> traces;
  std::map<std::tuple<TraceKind, CpuId, int32_t>, size_t> open;
  for (const Segment& segment : inquiry.recording.segments()) {
    if (!segment.span.overlaps({reach.start, reach.end + 5s}) || !segment.header().has_traces()) continue;
    const auto take = [&](TraceInterval& piece) {
      if (!query.has_cpu(piece.cpu) && is_of_cpu(piece.kind)) return;
      const WallInterval span = segment.clock.to_wall(piece.span);
      const auto earlier = open.extract({piece.kind, piece.cpu, piece.number});
      const size_t place = earlier && span.start - traces[earlier.mapped()].span.end < 100us
                               ? earlier.mapped()
                               : traces.size();
      if (place == traces.size()) traces.push_back({piece.kind, piece.cpu, span, piece.number, {}});
      traces[place].span.end = span.end;
      traces[place].name = std::move(piece.name);
      if (piece.is_open) open[{piece.kind, piece.cpu, piece.number}] = place;
    };
    inquiry.read_segment(segment, [&] {
      segment.reader.read_intervals(segment.clock.to_mono(reach), take, inquiry.damage_sink(segment),
                                    inquiry.stop);
    });
  }
  std::erase_if(traces, [&](const Trace& trace) {
    return trace.span.end < query.span.start || trace.span.start >= query.span.end;
  });
  std::ranges::stable_sort(traces, {}, [](const Trace& trace) { return trace.span.start; });
  return traces;
}

std::string TraceTally::mostly_behind() const {
  const auto most = std::ranges::max_element(behind, {}, [](const auto& entry) { return entry.second; });
  return most == behind.end() ? "" : fmt::format("{} {}", most->first.second, most->first.first);
}

std::map<TraceOwner, TraceTally> tally_traces(const Inquiry& inquiry, const Query& query) {
  std::map<TraceOwner, TraceTally> tallies;
  if (std::ranges::none_of(inquiry.recording.segments(), &SegmentHeader::has_traces, &Segment::header))
    return tallies;
  for (const WallInterval chunk : inquiry.chunks_of(query.span, 30s)) {
    const std::vector<Trace> traces = read_traces(inquiry, {chunk, "", query.cpus});
    Runs runs;
    for (const Trace& trace : traces) {
      if (trace.kind == TraceKind::run) runs[trace.cpu].push_back(&trace);
    }
    for (const Trace& trace : traces) {
      const bool is_disk = trace.kind == TraceKind::request;
      add_trace(
          trace, chunk, trace.span.start >= chunk.start || chunk.start == query.span.start, runs,
          tallies[{trace.kind, is_disk ? kUnknownCpu : trace.cpu, is_disk ? 0 : trace.number, trace.name}]);
    }
  }
  return tallies;
}

}  // namespace corescope
