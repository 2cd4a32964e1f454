#include "answers/report/timeline_part.h"

#include <fmt/format.h>

#include "analysis/query/sample_filter.h"
#include "analysis/timeline/thread_order.h"
#include "analysis/timeline/timeline.h"
#include "analysis/views/counter_tracks.h"
#include "analysis/views/profile.h"
#include "answers/words/wait_words.h"
#include "formats/report/report_graph.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

constexpr size_t kReportedThreads = 12;
/// A reader can then zoom in a few times before the columns show.
constexpr size_t kMostReportColumns = 4096;
/// Coarser columns would say nothing, so below this the calls go instead.
constexpr size_t kFewestReportColumns = 128;
/// A browser draws nothing on a canvas that is much taller than so many rows.
constexpr uint32_t kDeepestReportedCall = 200;
constexpr size_t kTellingFrames = 4;

struct ChosenThread {
  NamedThread thread;
  std::string_view part;
};

std::string thread_title(const NamedThread& thread) {
  const std::string comm = shortened(thread.comm, kLongestReportName);
  return thread.tid > 0 ? fmt::format("{} {}", comm, thread.tid) : comm;
}

/// The cast of the incident, then those that the selection's CPUs ran most, then whoever else was active.
std::vector<ChosenThread> threads_to_show(const AnswerScope& scope, const Query& query,
                                          const std::optional<Cause>& cause, const Timeline& survey) {
  std::vector<ChosenThread> chosen;
  const auto add = [&](const NamedThread& thread, std::string_view part) {
    // The idle task is one name for the interrupts of all CPUs.
    const bool is_idle_task = thread.tid == 0 && !chosen.empty();
    if (is_idle_task || hides_thread(query, thread.pid, thread.comm, thread.process)) return;
    const auto is_same = [&thread](const ChosenThread& one) {
      return track_of(one.thread) == track_of(thread);
    };
    if (chosen.size() < kReportedThreads && std::ranges::none_of(chosen, is_same))
      chosen.push_back({thread, part});
  };
  for (const auto& [thread, part] : cause ? cast_of(*cause) : std::vector<CastMember>())
    add(thread, kIncidentPartNames[index_of(part)]);
  const auto active = std::span(survey.threads).first(survey.active);
  if (!query.cpus.empty() || query.filters_stacks()) {
    const Profile profile = build_profile(scope.inquiry, while_running(query));
    for (const ThreadShare& share :
         std::span(profile.threads).first(std::min(kReportedThreads, profile.threads.size()))) {
      const auto found = std::ranges::find(active, share.tid, &NamedThread::tid);
      if (found != active.end()) add(*found, "");
    }
    return chosen;
  }
  for (const NamedThread& thread : active) {
    if (selects_thread(query, thread)) add(thread, "");
  }
  return chosen;
}

/// Activity is counted in tiles that reach beyond the time, so some of those threads would have an empty
/// track.
std::vector<ChosenThread> without_absent(std::span<const ChosenThread> chosen, const Inquiry& inquiry,
                                         TimelineRequest request, CellCache& cache) {
  for (const ChosenThread& one : chosen) request.tracks.push_back({{track_of(one.thread)}});
  const Timeline timeline = build_timeline(inquiry, request, cache);
  const auto is_inside = [&request](const auto& item) { return item.span.overlaps(request.query.span); };
  std::vector<ChosenThread> present;
  for (size_t place = 0; place < chosen.size(); ++place) {
    const TimelineTrack& track = timeline.tracks[place];
    if (!chosen[place].part.empty() || std::ranges::any_of(track.runs, is_inside) ||
        std::ranges::any_of(track.pauses, is_inside))
      present.push_back(chosen[place]);
  }
  return present;
}

ReportStretch stretch_of(const TrackPause& pause) {
  switch (pause.kind) {
    case PauseKind::waiting: break;
    case PauseKind::runnable:
      return {pause.span, StretchKind::runnable,
              pause.reason == WaitReason::throttled ? "throttled" : "waiting for a CPU"};
    case PauseKind::no_ticks: return {pause.span, StretchKind::hole, "no ticks came"};
    case PauseKind::lost: return {pause.span, StretchKind::hole, "samples lost"};
    case PauseKind::not_recorded: return {pause.span, StretchKind::hole, "not recorded"};
  }
  return {pause.span, pause.verdict == WaitVerdict::idle ? StretchKind::idle : StretchKind::waiting,
          fmt::format("waiting{}{}", reason_phrase(pause.reason),
                      pause.is_open ? ", and still so at the end" : "")};
}

/// Every wait and wakeup ends in the kernel and the C library, so it is told by the program's own last calls.
std::vector<uint32_t> telling_end(std::span<const uint32_t> stack, std::span<const FlameName> names) {
  const auto own =
      std::find_if(stack.rbegin(), stack.rend(), [&](uint32_t name) { return is_programs_own(names[name]); });
  if (own != stack.rend()) stack = {stack.begin(), own.base()};
  stack = stack.last(std::min(stack.size(), kTellingFrames));
  return {stack.begin(), stack.end()};
}

ReportStretch stretch_with_waker(const TrackPause& pause, const Timeline& timeline,
                                 std::span<const ChosenThread> chosen) {
  ReportStretch stretch = stretch_of(pause);
  stretch.stack = telling_end(pause.stack, timeline.names);
  if (!pause.waker) return stretch;
  const NamedThread& waker = timeline.threads[*pause.waker];
  stretch.waker = waker.pid == 0 ? "an interrupt or a timer" : thread_title(waker);
  const auto track = std::ranges::find(chosen, track_of(waker),
                                       [](const ChosenThread& one) { return track_of(one.thread); });
  if (waker.pid != 0 && track != chosen.end()) stretch.wakers_track = track - chosen.begin();
  stretch.wakers_stack = telling_end(pause.wakers_stack, timeline.names);
  return stretch;
}

ReportTrack report_track(const Timeline& timeline, std::span<const ChosenThread> chosen, size_t place) {
  const auto& [thread, part] = chosen[place];
  const TimelineTrack& source = timeline.tracks[place];
  ReportTrack track{thread.pid, thread.tid, thread_title(thread), "", std::string(part)};
  const auto is_elsewhere = [&](const ChosenThread& other) {
    return other.thread.cgroup != chosen[place].thread.cgroup;
  };
  if (thread.pid > 0 && thread.pid != thread.tid)
    track.owner = fmt::format("in {} {}", thread.process, thread.pid);
  if (thread.cgroup.size() > 1 && std::ranges::any_of(chosen, is_elsewhere))
    track.owner += (track.owner.empty() ? "" : ", ") + cgroup_label(thread.cgroup, thread.workload);
  track.owner = shortened(track.owner, kLongestReportName);
  for (const TrackRun& run : source.runs)
    track.stretches.push_back({run.span, StretchKind::running,
                               run.cpu == kUnknownCpu ? "running" : "on " + cpu_label(run.cpu), run.share});
  for (const TrackPause& pause : source.pauses)
    track.stretches.push_back(stretch_with_waker(pause, timeline, chosen));
  for (const TrackFrame& frame : source.frames) {
    if (frame.depth < kDeepestReportedCall) track.calls.push_back({frame.span, frame.name, frame.depth});
  }
  for (const FrameBreak& hole : source.breaks) {
    if (hole.kind != BreakKind::waiting) track.unseen.push_back({hole.span, 0, hole.depth});
  }
  return track;
}

void add_counters(const AnswerScope& scope, ReportTimeline& made) {
  constexpr int64_t kMostValues = 400;
  const Nanos step = round_step(std::max<Nanos>(1s, made.span.length() / kMostValues));
  CounterTracks counters = build_counter_tracks(scope.inquiry, TrackKinds().set(), made.span, step);
  made.columns = std::move(counters.columns);
  for (CounterTrack& track : counters.tracks) {
    // A counter that stays at 0 or was not recorded tells nothing here, and the findings say which it was.
    if (track.highest != track.lowest)
      made.counters.push_back(
          {shortened(track.name, kLongestReportName), std::string(track.unit), std::move(track.values)});
  }
}

std::string timeline_summary(const Timeline& timeline, const TimelineRequest& request) {
  std::string text =
      fmt::format("{} of the {} that ran or waited in or near this time. ", request.tracks.size(),
                  counted(std::max(timeline.active, request.tracks.size()), "thread"));
  text += timeline.has_single_ticks ? "Each tick is drawn."
                                    : fmt::format("Each {} has the calls that most of its samples share.",
                                                  format_duration(timeline.column));
  if (!request.tracks.back().with_frames) text += " There was no room for the calls of all.";
  if (std::ranges::any_of(timeline.tracks, [](const TimelineTrack& track) {
        return std::ranges::any_of(
            track.frames, [](const TrackFrame& frame) { return frame.depth >= kDeepestReportedCall; });
      }))
    text += fmt::format(" Calls deeper than {} are left out.", kDeepestReportedCall);
  return text;
}

void add_threads(const AnswerScope& scope, const Query& query, const std::optional<Cause>& cause,
                 size_t bytes, ReportTimeline& made) {
  TimelineRequest request{.query = query, .columns = kFewestReportColumns};
  request.query.span = made.span;
  request.waits = std::make_shared<TimelineWaits>(
      read_timeline_waits(scope.inquiry, request.query, timeline_column(made.span, kMostReportColumns) / 2));
  CellCache cache;
  const std::vector<ChosenThread> chosen =
      without_absent(threads_to_show(scope, query, cause, build_timeline(scope.inquiry, request, cache)),
                     scope.inquiry, request, cache);
  if (chosen.empty()) return;
  for (const ChosenThread& one : chosen) request.tracks.push_back({{track_of(one.thread)}, true});
  request.columns = kMostReportColumns;
  for (size_t with_calls = chosen.size();;) {
    Timeline timeline = build_timeline(scope.inquiry, request, cache);
    made.summary = timeline_summary(timeline, request);
    made.tracks.clear();
    for (size_t place = 0; place < chosen.size(); ++place)
      made.tracks.push_back(report_track(timeline, chosen, place));
    made.names = std::move(timeline.names);
    if (report_bytes_of(made) <= bytes || with_calls == 0) return;
    if (request.columns > kFewestReportColumns) {
      request.columns /= 2;
    } else {
      with_calls /= 2;
      for (TrackWish& wish : std::span(request.tracks).subspan(with_calls)) wish.with_frames = false;
    }
  }
}

}  // namespace

std::optional<ReportTimeline> timeline_for_report(const AnswerScope& scope, const Query& query,
                                                  const std::optional<Cause>& cause, size_t bytes) {
  // How a thing began and ended shows only against what came before and after.
  const Nanos margin = query.span.length() / 6;
  ReportTimeline made{
      scope.recording.span().clipped_to({query.span.start - margin, query.span.end + margin})};
  add_counters(scope, made);
  if (!query.event.empty()) add_threads(scope, query, cause, bytes, made);
  if (made.tracks.empty() && made.counters.empty()) return std::nullopt;
  return made;
}

}  // namespace corescope
