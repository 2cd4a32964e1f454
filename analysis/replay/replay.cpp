#include "analysis/replay/replay.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/tables/topics.h"
#include "analysis/waits/wait_walk.h"
#include "formats/error.h"
#include "formats/text/quantities.h"

namespace corescope {

std::vector<std::string> Replay::stack_of(const Turn& turn, size_t innermost) const {
  const std::vector<uint32_t> path = series.stacks.path_to(turn.stack.value_or(0));
  std::vector<std::string> frames;
  std::ranges::transform(std::span(path).last(std::min(innermost, path.size())), std::back_inserter(frames),
                         [this](uint32_t name) { return series.names[name].text; });
  return frames;
}

Replay build_replay(const Inquiry& inquiry, const Query& query) {
  Replay replay{read_ticks(inquiry, query, TickChoice::all)};
  if (replay.series.is_too_long)
    throw Refusal(Remedy::select_fewer_ticks, "the selection has more than {}", counted(kMostTicks, "tick"));
  replay.turns = build_turns(inquiry, query, replay.series);
  replay.marks = marks_in(inquiry, query.span);
  visit_topic(inquiry, query, topic_named("cpu"), 1s, [&replay](Table part) {
    replay.times.columns = std::move(part.columns);
    std::ranges::move(part.rows, std::back_inserter(replay.times.rows));
  });
  constexpr size_t kBusiestLines = 5;
  replay.interrupts = hottest_rows(inquiry, query, topic_named("interrupts"), kMaxTime, kBusiestLines);
  replay.softirqs = hottest_rows(inquiry, query, topic_named("softirqs"), kMaxTime, kBusiestLines);
  if (std::ranges::none_of(replay.turns, &Turn::is_exact))
    replay.notes.emplace_back(
        fmt::format(
            "times are right to {}, and who waited {}is unknown",
            replay.series.period == 0ns ? "a sample" : "a tick of " + format_duration(replay.series.period),
            has_waits(inquiry.recording, query.span) ? "briefly " : ""),
        Remedy::trace_scheduler);
  if (replay.series.is_from_weights)
    replay.notes.emplace_back(
        "the turns and their counts of samples are estimated from the samples' weights");
  return replay;
}

void keep_longest_turns(Replay& replay, size_t count) {
  std::vector<Turn>& turns = replay.turns;
  if (turns.size() <= count) return;
  std::ranges::stable_sort(turns, std::greater(), [](const Turn& turn) { return turn.span.length(); });
  replay.notes.emplace_back(fmt::format("{} of {} or less left out", counted(turns.size() - count, "turn"),
                                        format_duration(turns[count].span.length())));
  turns.resize(count);
  std::ranges::stable_sort(turns, {}, [](const Turn& turn) { return turn.span.start; });
}

}  // namespace corescope
