// The tools that answer from samples and their stacks.
#include <nlohmann/json.hpp>

#include "answers/diff_answer.h"
#include "answers/explain_answer.h"
#include "answers/flame_answer.h"
#include "answers/heatmap_answer.h"
#include "answers/replay_answer.h"
#include "answers/spikes_answer.h"
#include "answers/waits_answer.h"
#include "cli/mcp/tool.h"
#include "formats/text/choices.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

constexpr Parameter kFramesParameter{
    "frames", Parameter::Type::integer, "The innermost frames to keep of each stack (default 12)", "", 1,
    100};
constexpr Parameter kStateParameter{"state", Parameter::Type::text,
                                    "What threads ran (default), where they waited, or both",
                                    "running|waiting|all"};
constexpr Parameter kReasonParameter{
    "reason", Parameter::Type::text, "Only waits for this",
    "lock|disk|network|pipe|sleep|child|page fault|throttled|runnable|stopped"};
constexpr Parameter kIdleWaitsParameter{"idle_waits", Parameter::Type::text,
                                        "The waits of threads that have nothing to do (default aside)",
                                        "aside|shown"};
constexpr auto kBaseParameters = std::to_array<Parameter>({
    {"base_from", Parameter::Type::time, "The start of the side before"},
    {"base_to", Parameter::Type::time, "Its end"},
    {"base_cpu", Parameter::Type::list, "Its CPUs"},
    {"base_at", Parameter::Type::time, "Its second, in place of base_from and base_to"},
});

Json call_spikes(ToolCall& call) {
  const SpikesAnswer answer = call.take(answer_spikes(call.scope, {call.limit}));
  call.note_cut("spikes", answer.report.spikes.size());
  Json result = spikes_json(answer);
  for (size_t place = 0; place < answer.listed; ++place)
    result["spikes"][place]["time"] = call.scope.style.full(answer.report.spikes[place].span.start);
  return result;
}

Json call_explain(ToolCall& call) { return explanation_json(call.take(answer_explain(call.scope))); }

Json call_hot_stacks(ToolCall& call) {
  return hot_stacks_result(call, call.take(answer_flame(call.scope, {})));
}

Json call_diff(ToolCall& call) {
  call.scope.need_times("sides to compare");
  const DiffAnswer answer = call.take(answer_diff(call.scope, {call.base, call.of_base, call.limit}));
  if (answer.is_against_usual)
    call.notes.emplace_back(
        "`before` is the same CPUs and threads in the minute before and the minute after");
  call.note_cut("functions", answer.difference.functions.size());
  return difference_json(answer);
}

Json call_replay(ToolCall& call) {
  const ReplayRequest request{call.arguments.value("limit", size_t{40}),
                              call.arguments.value("frames", size_t{6})};
  Json result = replay_json(call.take(answer_replay(call.scope, request)));
  for (const char* key : {"marks", "counters", "interrupts", "softirqs"}) {
    Json& list = result[key];
    call.note_cut(key, list.size());
    if (list.size() > call.limit) list.erase(list.begin() + static_cast<ptrdiff_t>(call.limit), list.end());
  }
  return result;
}

Json call_waits(ToolCall& call) {
  constexpr size_t kOfEachGroup = 1;
  const WaitsAnswer answer = call.take(answer_waits(call.scope, {call.limit, kOfEachGroup}));
  return waits_json(answer, call.arguments.value("frames", size_t{20}));
}

Json call_heatmap(ToolCall& call) {
  const auto layer =
      id_at<HeatLayer>(choice_among("layer", call.arguments.value("layer", "samples"), kHeatLayerNames));
  const HeatmapAnswer answer =
      call.take(answer_heatmap(call.scope, HeatmapRequest::for_picture(layer, std::nullopt)));
  call.png = heatmap_png(answer, call.scope);
  return {{"layer", answer.legend}, {"cell_seconds", to_seconds(answer.lanes.step)}};
}

}  // namespace

Json hot_stacks_result(SelectionCall& call, const FlameAnswer& answer) {
  const Profile& profile = answer.profile;
  const auto count_with_samples = [](const auto& items) {
    return static_cast<size_t>(
        std::ranges::count_if(items, [](const auto& one) { return one.self.samples != 0; }));
  };
  call.note_cut("threads", profile.threads.size());
  call.note_cut("functions", count_with_samples(profile.functions));
  call.note_cut("stacks", count_with_samples(profile.stacks.links));
  Json result =
      hot_stacks_json(profile, {call.limit, call.arguments.value("frames", HotStacksRequest().frames)});
  if (answer.query.wants_waits()) result["seconds"] = to_seconds(Nanos(profile.tree.total().weight));
  return result;
}

std::vector<Tool> sample_tools() {
  return {
      {"spikes",
       "Spikes",
       "What stands out from the host's usual, the most surprising first: a thread or core that ran more or "
       "ran "
       "other code, or a service that went quiet. Those with `unusual` false happen all the time. "
       "Pass a spike's cpu, start and end to the other tools as cpu, from and to.",
       {{"spikes", "array"}, {"groups", "array"}, {"total", "integer"}},
       call_spikes},
      {"explain",
       "Explain",
       "`cause` says who did it, in which function, running or waiting and behind whom; it is null if "
       "nothing "
       "stands out. With no time it takes the first incident, and with comm or cgroup what made that service "
       "slow. "
       "Each finding of a common fault is found, clear or unknown, with its numbers.",
       {{"summary", "string"}, {"cause", "object?"}, {"findings", "array"}, {"spikes", "array"}},
       call_explain,
       Capture::scheduler},
      {"hot_stacks",
       "Hot stacks",
       "The threads, functions and stacks with most CPU time, kernel and user together. Frames run from "
       "caller to callee, and the kernel's end in _[k].",
       {{"samples", "integer"}, {"threads", "array"}, {"functions", "array"}, {"stacks", "array"}},
       call_hot_stacks,
       Capture::plain,
       {kFramesParameter, kStateParameter, kReasonParameter, kIdleWaitsParameter}},
      {"waits",
       "Waits",
       "Threads that were stuck, the most unusual first: why, at which stack, who woke them, and in `chain` "
       "what that waker did meanwhile. Use it when something was slow and the CPUs were not busy. "
       "Of threads that waited together, one is listed and `together` counts them.",
       {{"waits", "array"}, {"unlisted", "integer"}, {"idle_aside", "integer"}},
       call_waits,
       Capture::plain,
       {{"frames", Parameter::Type::integer, "The innermost frames to keep of each stack (default 20)", "", 1,
         100},
        kReasonParameter,
        kIdleWaitsParameter}},
      {"diff",
       "Difference",
       "Which functions and threads grew or shrank, in CPU milliseconds a second: against the base, or with "
       "none against the minutes around the selection. A change that is not `significant` may be chance.",
       {{"unit", "string"},
        {"before", "object"},
        {"after", "object"},
        {"functions", "array"},
        {"threads", "array"},
        {"grown_stack", "array"}},
       call_diff,
       Capture::plain,
       {kBaseParameters[0], kBaseParameters[1], kBaseParameters[2], kBaseParameters[3], kStateParameter,
        kReasonParameter, kIdleWaitsParameter}},
      {"replay",
       "Replay",
       "Who ran and who waited, in order, with the counters and log lines. Give one cpu and a second or so; "
       "what is left open is that of the first spike. "
       "It keeps the 40 longest turns unless limit says otherwise.",
       {{"turns", "array"}, {"marks", "array"}, {"counters", "array"}},
       call_replay,
       Capture::scheduler,
       {{"frames", Parameter::Type::integer, "The innermost frames to keep of each stack (default 6)", "", 1,
         100}}},
      {"heatmap",
       "Heatmap",
       "A PNG image with a lane for each CPU over time, and the subsecond heatmaps of the hottest CPU and of "
       "all.",
       {{"layer", "string"}, {"cell_seconds", "number"}},
       call_heatmap,
       Capture::plain,
       {{"layer", Parameter::Type::text, "What the colours count",
         "samples|steal|iowait|interrupts|frequency|wait"},
        kStateParameter,
        kReasonParameter,
        kIdleWaitsParameter}},
  };
}

}  // namespace corescope
