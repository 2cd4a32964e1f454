#include "answers/replay_answer.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <set>

#include "analysis/waits/wait_walk.h"
#include "answers/spikes_answer.h"
#include "answers/waits_answer.h"

namespace corescope {
namespace {

Json turn_json(const ReplayAnswer& answer, const Turn& turn) {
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
                   {"stack", turn.stack ? Json(answer.frames_of(turn)) : Json()}});
  }
  return result;
}

/// A thread that left another CPU belongs to the story if a thread of these woke it.
WaitList waits_beside(const Replay& replay, const AnswerScope& scope, Query query) {
  constexpr size_t kMostGroups = 10;
  constexpr size_t kMostOfGroup = 20;
  std::set<Pid> threads;
  for (const Turn& turn : replay.turns) {
    if (turn.thread.tid > 0) threads.insert(turn.thread.tid);
  }
  const auto is_wanted = [&threads, own = query](const SeenWait& wait) {
    return wait.verdict == WaitVerdict::unusual &&
           (own.has_cpu(wait.stored.cpu) || threads.contains(wait.waker_tid));
  };
  query.cpus.clear();
  return list_waits(scope.inquiry, query,
                    {.groups = kMostGroups, .of_each_group = kMostOfGroup, .is_wanted = is_wanted});
}

ReplayAnswer replay_of(const AnswerScope& scope, const Query& query, const ReplayRequest& request) {
  Replay replay = build_replay(scope.inquiry, query);
  keep_longest_turns(replay, request.turns);
  ReplayAnswer answer{answer_about(scope, query, replay.notes), std::move(replay), request.frames};
  if (!has_waits(scope.recording, query.span)) return answer;
  WaitList list = waits_beside(answer.replay, scope, query);
  answer.waits = std::move(list.waits);
  answer.caveats.waits = list.caveats;
  return answer;
}

/// The scope's time, but for the long silences within and between segments.
std::vector<WallInterval> stretches_to_play(const AnswerScope& scope) {
  constexpr Nanos kLongestPlayedPause = 10s;
  std::vector<WallInterval> parts;
  for (const Segment& segment : scope.recording.segments()) {
    if (!segment.header().events.empty())
      std::ranges::copy(segment.sampled_in(scope.query.span), std::back_inserter(parts));
  }
  std::ranges::sort(parts, {}, &WallInterval::start);
  std::vector<WallInterval> stretches;
  for (const WallInterval part : parts) {
    if (stretches.empty() || part.start - stretches.back().end > kLongestPlayedPause)
      stretches.push_back(part);
    stretches.back() = stretches.back().joined_with(part);
  }
  return stretches;
}

}  // namespace

std::vector<std::string> ReplayAnswer::frames_of(const Turn& turn) const {
  return replay.stack_of(turn, frames);
}

ReplayAnswer answer_replay(const AnswerScope& scope, const ReplayRequest& request) {
  scope.need_times("replay");
  scope.need_samples();
  const SelectionText& given = scope.text;
  const std::optional<Spike> spike =
      given.cpu.empty() || !given.names_a_time() ? first_spike(scope) : std::nullopt;
  Query query = scope.query;
  if (!spike) return replay_of(scope, query, request);

  if (given.cpu.empty() && !query.chooses_threads() && spike->cpu != kUnknownCpu) query.cpus = spike->cpus;
  if (!given.names_a_time())
    query.span = query.span.clipped_to(
        {floor_to(spike->span.start, 1s), ceil_to(std::min(spike->span.end, spike->span.start + 2s), 1s)});
  ReplayAnswer answer = replay_of(scope, query, request);
  const Wording& words = scope.words;
  answer.choice = fmt::format("showing the first spike; {} with {}, or with {} and {}, chooses another",
                              words.parameter("cpu"), words.parameter("at"), words.parameter("from"),
                              words.parameter("to"));
  return answer;
}

void replay_each_second(const AnswerScope& scope, const ReplayRequest& request,
                        const std::function<void(const ReplayAnswer&)>& visit) {
  Query second = scope.query;
  for (const WallInterval stretch : stretches_to_play(scope)) {
    for (WallTime start = floor_to(stretch.start, 1s); start < stretch.end; start += 1s) {
      second.span = stretch.clipped_to({start, start + 1s});
      visit(replay_of(scope, second, request));
    }
  }
}

Json replay_json(const ReplayAnswer& answer) {
  const Replay& replay = answer.replay;
  Json result = times_json(answer);
  result["turns"] = Json::array();
  for (const Turn& turn : replay.turns) result["turns"].push_back(turn_json(answer, turn));
  result["waits"] = answer.waits ? listed_waits_json(*answer.waits, answer.frames) : Json();
  result.update({{"marks", marks_json(replay.marks)},
                 {"counters", rows_json(replay.times)},
                 {"interrupts", rows_json(replay.interrupts)},
                 {"softirqs", rows_json(replay.softirqs)},
                 {"notes", answer.notes}});
  result.update(caveats_json(answer.caveats));
  if (answer.waits) result.update(wait_caveats_json(answer.caveats.waits));
  return result;
}

}  // namespace corescope
