#include "cli/output/replay_report.h"

#include <fmt/ranges.h>

#include "answers/words/wait_words.h"
#include "cli/output/spike_report.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

std::string turn_text(const ReplayAnswer& answer, const Turn& turn) {
  std::string thread =
      turn.thread.tid > 0 ? fmt::format("{} {}", turn.thread.comm, turn.thread.tid) : turn.thread.comm;
  switch (turn.state) {
    case TurnState::idle: return "idle";
    case TurnState::no_ticks: return "no ticks: stolen, or interrupts were off";
    case TurnState::lost: return "samples lost";
    case TurnState::not_recorded: return "not recorded";
    case TurnState::wait:
      return fmt::format("  {} waits{}", thread, turn.behind.empty() ? "" : " behind " + turn.behind);
    case TurnState::run: break;
  }
  if (!turn.stack) return thread;
  std::vector<std::string> frames = answer.frames_of(turn);
  std::ranges::reverse(frames);
  for (std::string& frame : frames) frame = shortened(frame, 80);
  return fmt::format("{}  {}  {}{}", thread, kSampleKindNames[index_of(turn.kind)], fmt::join(frames, " < "),
                     turn.function_samples == turn.samples
                         ? ""
                         : fmt::format("  ({} of {} samples)", turn.function_samples, turn.samples));
}

}  // namespace

std::vector<std::pair<WallTime, std::string>> replay_lines(const ReplayAnswer& answer,
                                                           const TimeStyle& style) {
  const Replay& replay = answer.replay;
  const bool has_several = std::ranges::any_of(
      replay.turns, [&](const Turn& turn) { return turn.cpu != replay.turns.front().cpu; });
  const int decimals = std::ranges::any_of(replay.turns, &Turn::is_exact) ? 6 : 3;
  std::vector<std::pair<WallTime, std::string>> lines;
  lines.reserve(replay.turns.size());
  size_t group = SIZE_MAX;
  for (const Turn& turn : replay.turns) {
    lines.emplace_back(
        turn.span.start,
        fmt::format("{}  {:>9.{}f} ms  {}{}\n", style.time_of_day(turn.span.start, decimals),
                    to_seconds(turn.span.length()) * 1000, decimals - 3,
                    has_several ? fmt::format("{:<8}", cpu_label(turn.cpu)) : "", turn_text(answer, turn)));
  }
  for (const ListedWait& wait : answer.waits.value_or(std::vector<ListedWait>())) {
    if (std::exchange(group, wait.group) == wait.group) continue;
    const WallTime start = std::max(wait.span.start, answer.query.span.start);
    std::string text = fmt::format("{}  {:>9.{}f} ms  {}  {}\n", style.time_of_day(start, decimals),
                                   to_seconds(wait.inside) * 1000, decimals - 3,
                                   has_several ? "        " : "", describe_wait(wait));
    for (const std::string& line : describe_chain(wait, answer.frames))
      text += fmt::format("{:{}}{}\n", "", decimals + (has_several ? 37 : 29), line);
    lines.emplace_back(start, std::move(text));
  }
  for (const WallMark& mark : replay.marks) lines.emplace_back(mark.time, mark_text(mark, style) + "\n");
  std::ranges::stable_sort(lines, {}, &std::pair<WallTime, std::string>::first);
  return lines;
}

std::string replay_text(const ReplayAnswer& answer, const TimeStyle& style) {
  const Replay& replay = answer.replay;
  std::string text = answer.title + "\n\n";
  for (const auto& [time, line] : replay_lines(answer, style)) text += line;
  for (const auto& [heading, table] : {std::pair{"CPU time", &replay.times},
                                       {"Interrupts", &replay.interrupts},
                                       {"Softirqs", &replay.softirqs}}) {
    if (!table->rows.empty()) text += fmt::format("\n{}\n{}", heading, table_text(*table, style));
  }
  return text;
}

}  // namespace corescope
