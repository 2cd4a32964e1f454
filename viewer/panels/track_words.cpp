#include "viewer/panels/track_words.h"

#include <ranges>

#include "answers/words/wait_words.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

std::string thread_words(const NamedThread& thread) {
  return thread.tid > 0 ? fmt::format("{} ({})", thread.comm, thread.tid) : thread.comm;
}

/// Its innermost frames that are not the kernel's; or the kernel's, if it has no others.
std::string stack_words(const Timeline& timeline, std::span<const uint32_t> stack) {
  constexpr size_t kListed = 6;
  size_t end = stack.size();
  while (end != 0 && timeline.names[stack[end - 1]].role == FrameRole::kernel) --end;
  std::string lines;
  for (const uint32_t name :
       stack.first(end == 0 ? stack.size() : end) | std::views::reverse | std::views::take(kListed))
    lines += "\n    " + timeline.names[name].text;
  return lines;
}

std::string pause_details(const Timeline& timeline, const TrackPause& pause) {
  std::string details = stack_words(timeline, pause.stack);
  if (pause.verdict == WaitVerdict::unusual) details += "\nThat is unusual for this thread";
  if (pause.verdict == WaitVerdict::idle) details += "\nThis is where the thread mostly waits";
  if (pause.is_open) details += "\nIt had not ended by then";
  if (!pause.waker) return details;
  const bool is_thread = has_waking_thread(timeline, pause);
  return details + "\nWoken by " +
         (is_thread ? thread_words(timeline.threads[*pause.waker]) : "an interrupt or a timer") +
         stack_words(timeline, pause.wakers_stack) +
         (is_thread ? "\nClick the dot at its end to go to the waker" : "");
}

std::string frame_details(const TrackScene& scene, const TrackHit& hit) {
  Nanos running{};
  for (const TrackRun& run : hit.shown->track->runs) {
    if (run.span.overlaps(hit.span))
      running += scaled(run.time, ratio(run.span.clipped_to(hit.span).length(), run.span.length()));
  }
  const FlameName& name = scene.timeline.names[hit.frame->name];
  return (running == 0ns ? "" : "\nIn that time, the thread ran for about " + format_duration(running)) +
         (name.module.empty() ? "" : "\n" + name.module) +
         (scene.timeline.has_single_ticks
              ? ""
              : "\nA few ticks stand for each column here; zoom in to see them all");
}

}  // namespace

RowWords words_of(const TrackRow& row) {
  const NamedThread& thread = row.thread;
  // The end of a path says most, and a name is cut at its end.
  std::string cgroup = cgroup_label(thread.cgroup, thread.workload);
  if (cgroup.starts_with('/')) cgroup = std::string(base_name(cgroup));
  switch (row.kind()) {
    case RowKind::cpu: return {cpu_label(row.cpu())};
    case RowKind::container: return {cgroup.empty() ? "No container" : cgroup};
    case RowKind::process:
      return {fmt::format("{}, {}", thread.process, counted(row.members, "thread")),
              std::to_string(thread.pid)};
    case RowKind::rest: return {fmt::format("{} more threads", format_count(row.members))};
    case RowKind::thread: break;
  }
  const std::string number = thread.tid > 0 ? std::to_string(thread.tid) : "";
  RowWords words{thread.comm, number};
  if (row.part) words = {thread.comm + " " + number, std::string(kIncidentPartNames[index_of(*row.part)])};
  if (thread.pid > 0 && thread.pid != thread.tid)
    words.details.push_back(fmt::format("of {} {}", thread.process, thread.pid));
  if (!cgroup.empty()) words.details.push_back("in " + cgroup);
  return words;
}

std::string pause_label(const Timeline& timeline, const TrackPause& pause) {
  constexpr std::array kHoles = {"No ticks came: the CPU was stolen, or had interrupts off",
                                 "Samples were lost", "Not recorded"};
  if (pause.is_hole()) return kHoles[index_of(pause.kind) - index_of(PauseKind::no_ticks)];
  return fmt::format(
      "{}waits{}, {}{}", pause.thread ? thread_words(timeline.threads[*pause.thread]) + " " : "",
      reason_phrase(pause.reason), pause.is_open ? "over " : "", format_duration(pause.span.length()));
}

void show_hit_tooltip(const TrackScene& scene, const TrackHit& hit) {
  const Timeline& timeline = scene.timeline;
  const bool is_exact =
      hit.run != nullptr ? hit.run->is_exact : hit.pause != nullptr && !hit.pause->is_hole();
  const std::string start = scene.document.style().time_of_day(hit.span.start, is_exact ? 5 : 3);
  const std::string when =
      fmt::format("From {}, for {}{}", start, is_exact ? "" : "about ", format_duration(hit.span.length()));
  if (hit.frame != nullptr) {
    show_tooltip(timeline.names[hit.frame->name].text, when + frame_details(scene, hit));
  } else if (hit.pause != nullptr) {
    show_tooltip(pause_label(timeline, *hit.pause), when + pause_details(timeline, *hit.pause));
  } else if (hit.move != nullptr) {
    show_tooltip(fmt::format("Moved from {} to {}", cpu_label(hit.move->from), cpu_label(hit.move->to)),
                 "At about " + start);
  } else if (hit.run != nullptr) {
    const bool is_of_one = hit.shown->row.owners.size() == 1;
    show_tooltip(
        is_of_one ? fmt::format("{} {} on {}", thread_words(timeline.threads[hit.run->thread]),
                                timeline.has_single_ticks ? "runs" : "runs most", cpu_label(hit.run->cpu))
                  : "Some of these threads run",
        timeline.has_single_ticks || hit.run->time == 0ns
            ? when
            : fmt::format("{}\nAbout {:.3g}% of a CPU", when, 100 * ratio(hit.run->time, hit.span.length())));
  }
}

}  // namespace corescope
