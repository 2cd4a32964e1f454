#include "cli/output/replay_report.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "cli/output/spike_report.h"
#include "cli/output/table_json.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

std::vector<std::string> innermost_frames(const Replay& replay, const Turn& turn, size_t count) {
  std::vector<std::string> frames = replay.stack_of(turn);
  frames.erase(frames.begin(), frames.end() - static_cast<ptrdiff_t>(std::min(count, frames.size())));
  return frames;
}

std::string turn_text(const Replay& replay, const Turn& turn, size_t count) {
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
  std::vector<std::string> frames = innermost_frames(replay, turn, count);
  std::ranges::reverse(frames);
  for (std::string& frame : frames) frame = shortened(frame, 80);
  return fmt::format("{}  {}  {}{}", thread, kSampleKindNames[index_of(turn.kind)], fmt::join(frames, " < "),
                     turn.function_samples == turn.samples
                         ? ""
                         : fmt::format("  ({} of {} samples)", turn.function_samples, turn.samples));
}

Json turn_json(const Replay& replay, const Turn& turn, size_t count) {
  Json result{{"cpu", cpu_json(turn.cpu)},
              {"start", unix_seconds(turn.span.start)},
              {"end", unix_seconds(turn.span.end)},
              {"state", kTurnStateNames[index_of(turn.state)]},
              {"exact", turn.is_exact}};
  if (turn.state != TurnState::run && turn.state != TurnState::wait) return result;
  result.update(
      {{"comm", turn.thread.comm}, {"pid", pid_json(turn.thread.pid)}, {"tid", pid_json(turn.thread.tid)}});
  if (turn.state == TurnState::wait) {
    result["behind"] = text_or_null(turn.behind);
  } else {
    result.update({{"kind", turn.stack ? Json(kSampleKindNames[index_of(turn.kind)]) : Json()},
                   {"samples", turn.samples},
                   {"function_samples", turn.function_samples},
                   {"stack", turn.stack ? Json(innermost_frames(replay, turn, count)) : Json()}});
  }
  return result;
}

}  // namespace

std::vector<std::pair<WallTime, std::string>> replay_lines(const Replay& replay, const TimeStyle& style,
                                                           size_t frames) {
  const bool has_several = std::ranges::any_of(
      replay.turns, [&](const Turn& turn) { return turn.cpu != replay.turns.front().cpu; });
  const int decimals = std::ranges::any_of(replay.turns, &Turn::is_exact) ? 6 : 3;
  std::vector<std::pair<WallTime, std::string>> lines;
  lines.reserve(replay.turns.size());
  for (const Turn& turn : replay.turns) {
    lines.emplace_back(turn.span.start,
                       fmt::format("{}  {:>9.{}f} ms  {}{}\n", style.time_of_day(turn.span.start, decimals),
                                   to_seconds(turn.span.length()) * 1000, decimals - 3,
                                   has_several ? fmt::format("{:<8}", cpu_label(turn.cpu)) : "",
                                   turn_text(replay, turn, frames)));
  }
  for (const WallMark& mark : replay.marks) lines.emplace_back(mark.time, mark_text(mark, style) + "\n");
  std::ranges::stable_sort(lines, {}, &std::pair<WallTime, std::string>::first);
  return lines;
}

std::string replay_counters_text(const Replay& replay, const TimeStyle& style) {
  std::string text;
  for (const auto& [heading, table] : {std::pair{"CPU time", &replay.times},
                                       {"Interrupts", &replay.interrupts},
                                       {"Softirqs", &replay.softirqs}}) {
    if (!table->rows.empty()) text += fmt::format("\n{}\n{}", heading, table_text(*table, style));
  }
  return text;
}

Json replay_json(const Replay& replay, const Query& query, const Recording& recording, size_t frames) {
  Json result = span_json(query.span, recording);
  result["wall_clock"] = recording.has_wall_clock();
  result["turns"] = Json::array();
  for (const Turn& turn : replay.turns) result["turns"].push_back(turn_json(replay, turn, frames));
  result.update({{"marks", marks_json(replay.marks)},
                 {"counters", rows_json(replay.times)},
                 {"interrupts", rows_json(replay.interrupts)},
                 {"softirqs", rows_json(replay.softirqs)},
                 {"notes", replay.notes}});
  result.update(caveats_json(caveats_in(recording, query)));
  return result;
}

}  // namespace corescope
