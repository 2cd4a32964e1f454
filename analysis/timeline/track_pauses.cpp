#include "analysis/timeline/track_pauses.h"

namespace corescope {
namespace {

WallTime start_of_pause(const TrackPause& pause) { return pause.span.start; }

/// In order, and with none overlapping another or closer to a like one than `column`.
void tidy_holes(std::vector<TrackPause>& holes, Nanos column) {
  std::ranges::stable_sort(holes, {}, start_of_pause);
  std::vector<TrackPause> kept;
  for (TrackPause& hole : holes) {
    if (!kept.empty() && kept.back().kind == hole.kind &&
        hole.span.start < kept.back().span.end + column / 2) {
      kept.back().span.end = std::max(kept.back().span.end, hole.span.end);
      continue;
    }
    if (!kept.empty()) hole.span.start = std::max(hole.span.start, kept.back().span.end);
    if (!hole.span.empty()) kept.push_back(std::move(hole));
  }
  holes = std::move(kept);
}

std::vector<TrackPause> unrecorded_times(const Recording& recording, WallInterval span) {
  std::vector<TrackPause> times;
  WallTime reached = span.start;
  const auto add_until = [&](WallTime time) {
    // Segments follow each other within the rounding of their clocks.
    if (time > reached + 1ms) times.push_back({{reached, time}, PauseKind::not_recorded});
  };
  for (const Segment& segment : recording.segments()) {
    if (!segment.span.overlaps(span) || segment.header().events.empty()) continue;
    add_until(segment.span.start);
    reached = std::max(reached, segment.span.end);
  }
  add_until(std::min(span.end, recording.span().end));
  return times;
}

bool has_wait_at(const TimelineTrack& track, WallTime time) {
  return std::ranges::any_of(track.pauses, [time](const TrackPause& pause) {
    return pause.kind == PauseKind::waiting && pause.span.contains(time);
  });
}

/// The parts of `hole` that lie in none of `gaps`, which are in the order of their starts.
void add_outside(WallInterval hole, std::span<const WallInterval> gaps, Nanos shortest,
                 std::vector<TrackPause>& out) {
  const auto add = [&](WallInterval part) {
    if (part.length() >= shortest) out.push_back({part, PauseKind::no_ticks});
  };
  auto gap = std::ranges::upper_bound(gaps, hole.start, {}, &WallInterval::start);
  for (gap -= gap == gaps.begin() ? 0 : 1; gap != gaps.end() && gap->start < hole.end; ++gap) {
    add({hole.start, gap->start});
    hole.start = std::max(hole.start, gap->end);
  }
  add(hole);
}

}  // namespace

CpuHoles::CpuHoles(const Inquiry& inquiry, std::span<const PlacedTile> tiles, const Timeline& timeline)
    : unrecorded_(unrecorded_times(inquiry.recording, timeline.span.clipped_to(inquiry.recording.span()))) {
  std::map<CpuId, std::vector<WallInterval>> explained;
  for (const WallGap& gap : inquiry.gaps(timeline.span)) {
    explained[gap.cpu].push_back(gap.span);
    const TrackPause hole{gap.span, is_loss(gap.reason) ? PauseKind::lost : PauseKind::not_recorded};
    if (gap.reason != GapReason::asleep) holes_[gap.cpu].push_back(hole);
    if (gap.reason != GapReason::asleep && gap.reason != GapReason::offline) of_any_cpu_.push_back(hole);
  }
  for (auto& [cpu, gaps] : explained) std::ranges::sort(gaps, {}, &WallInterval::start);
  for (const PlacedTile& placed : tiles) {
    const Nanos shortest = std::max(timeline.column, placed.tile->period) / 2;
    for (const auto& [cpu, span] : placed.tile->holes) {
      if (span.overlaps(timeline.span)) add_outside(span, explained[cpu], shortest, holes_[cpu]);
    }
  }
  for (auto& [cpu, holes] : holes_) tidy_holes(holes, timeline.column);
  of_any_cpu_.insert(of_any_cpu_.end(), unrecorded_.begin(), unrecorded_.end());
  tidy_holes(of_any_cpu_, timeline.column);
}

std::vector<TrackPause> CpuHoles::of_cpu(CpuId cpu) const {
  std::vector<TrackPause> holes = unrecorded_;
  if (const auto own = holes_.find(cpu); own != holes_.end())
    holes.insert(holes.end(), own->second.begin(), own->second.end());
  return holes;
}

std::vector<TrackPause> CpuHoles::of_threads(std::span<const PickedRun> runs) const {
  std::vector<TrackPause> found = of_any_cpu_;
  for (size_t next = 1; next <= runs.size(); ++next) {
    const TrackRun& last = runs[next - 1].run;
    const WallInterval gap{last.span.end, next == runs.size() ? WallTime::max() : runs[next].run.span.start};
    const auto own = gap.empty() ? holes_.end() : holes_.find(last.cpu);
    if (own == holes_.end()) continue;
    const auto hole = std::ranges::upper_bound(own->second, gap.start, {},
                                               [](const TrackPause& one) { return one.span.end; });
    if (hole != own->second.end() && hole->kind == PauseKind::no_ticks &&
        hole->span.start <= gap.start + 1ms && hole->span.overlaps(gap))
      found.push_back({hole->span.clipped_to(gap), hole->kind});
  }
  return found;
}

void add_wait(const TimelineWait& wait, const TimelineWaits& waits, ThreadRoll& roll,
              std::vector<TrackPause>& pauses) {
  const WallTime woken = std::max(wait.span.start, wait.span.end - wait.queued);
  if (woken != wait.span.start) {
    pauses.push_back({{wait.span.start, woken}, PauseKind::waiting, wait.reason, wait.verdict, wait.is_open});
    if (wait.waker) pauses.back().waker = roll.place_of(waits.threads[*wait.waker].thread);
  }
  if (woken != wait.span.end)
    pauses.push_back({{woken, wait.span.end},
                      PauseKind::runnable,
                      wait.reason == WaitReason::throttled ? wait.reason : WaitReason::runnable,
                      wait.verdict,
                      wait.is_open});
}

TracedTurns::TracedTurns(const Inquiry& inquiry, const Timeline& timeline, TrackOwners owners)
    : owners_(owners), column_(timeline.column) {
  if (!timeline.has_single_ticks) return;
  std::vector<Trace> traces = read_traces(inquiry, {timeline.span});
  // With events dropped, a turn that is missing would look like a pause.
  if (std::ranges::count(traces, TraceKind::lost, &Trace::kind) != 0) return;
  for (Trace& trace : traces) {
    if (!is_of_thread(trace.kind) || (owners == TrackOwners::cpus && trace.kind > TraceKind::wait)) continue;
    traced_cpus_.insert(trace.cpu);
    traces_[owners == TrackOwners::cpus ? static_cast<uint32_t>(trace.cpu) : trace.number].push_back(
        std::move(trace));
  }
}

void TracedTurns::refine(TrackId owner, ThreadRoll& roll, TimelineTrack& track) const {
  const auto own = traces_.find(static_cast<uint32_t>(owner));
  if (own == traces_.end()) return;
  std::vector<TrackRun> runs;
  std::vector<TrackPause> queued;
  std::map<TraceKind, WallTime> last_starts;
  for (const Trace& trace : own->second) {
    // Of turns that lie within a part of a column, the first stands for all.
    if (trace.span.end < last_starts[trace.kind] + column_ / 4) continue;
    last_starts[trace.kind] = trace.span.start;
    const uint32_t thread = roll.place_of(trace.number, trace.name);
    if (trace.kind == TraceKind::run) {
      runs.push_back({trace.span, thread, trace.cpu, 1, true, trace.span.length()});
    } else if (trace.kind == TraceKind::wait) {
      queued.push_back({trace.span, PauseKind::runnable, WaitReason::runnable});
      if (owners_ == TrackOwners::cpus) queued.back().thread = thread;
    } else if (!has_wait_at(track, trace.span.start + trace.span.length() / 2)) {
      track.pauses.push_back({trace.span, PauseKind::waiting});
    }
  }
  if (runs.empty()) return;
  // Outside the traced time and CPUs, the ticks are all that is known.
  const WallInterval traced{runs.front().span.start, runs.back().span.end};
  std::ranges::copy_if(track.runs, std::back_inserter(runs), [&](const TrackRun& run) {
    return !run.span.overlaps(traced) || !traced_cpus_.contains(run.cpu);
  });
  std::ranges::sort(runs, {}, [](const TrackRun& run) { return run.span.start; });
  track.runs = std::move(runs);
  std::erase_if(track.pauses, [&queued](const TrackPause& pause) {
    const auto later = std::ranges::lower_bound(queued, pause.span.end, {}, start_of_pause);
    return pause.reason == WaitReason::runnable && later != queued.begin() &&
           std::prev(later)->span.overlaps(pause.span);
  });
  track.pauses.insert(track.pauses.end(), queued.begin(), queued.end());
}

}  // namespace corescope
