// The tools that answer from samples and their stacks.
#include <nlohmann/json.hpp>

#include "analysis/views/layers.h"
#include "cli/mcp/tool.h"
#include "cli/output/difference_report.h"
#include "cli/output/heat_report.h"
#include "cli/output/profile_report.h"
#include "cli/output/replay_report.h"
#include "cli/output/spike_report.h"
#include "formats/text/choices.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

constexpr Parameter kFramesParameter{
    "frames", Parameter::Type::integer, "The innermost frames to keep of each stack (default 12)", "", 1,
    100};
constexpr auto kBaseParameters = std::to_array<Parameter>({
    {"base_from", Parameter::Type::time, "The start of the side before"},
    {"base_to", Parameter::Type::time, "Its end"},
    {"base_cpu", Parameter::Type::list, "Its CPUs"},
});

void need_timeline(const ToolCall& call) {
  if (!call.recording.has_times()) throw Error("the recording has no times; hot_stacks shows what it has");
}

Json answer_spikes(ToolCall& call) {
  need_timeline(call);
  const SpikeReport report = find_spikes(call.recording, call.query, 150s, call.stop);
  call.note_cut("spikes", report.spikes.size());
  Json result = spikes_json(report, call.limit, call.recording);
  for (size_t place = 0; place < result["spikes"].size(); ++place)
    result["spikes"][place]["time"] = call.style.full(report.spikes[place].span.start);
  return result;
}

Json answer_explain(ToolCall& call) {
  const Explanation explanation = explain(call.recording, call.query, call.stop);
  call.query = explanation.query;
  return explanation_json(explanation, call.recording);
}

Json answer_hot_stacks(ToolCall& call) {
  if (call.query.event.empty())
    throw Error("the recording has only counters in this time; cpu_load shows them");
  const Profile profile = build_profile(call.recording, call.query, call.stop);
  const FlameTree& tree = profile.tree;
  std::vector<uint32_t> leaves;
  for (uint32_t node = 0; node < tree.nodes.size(); ++node) {
    if (tree.nodes[node].self.samples != 0) leaves.push_back(node);
  }
  std::ranges::stable_sort(leaves, std::greater(),
                           [&tree](uint32_t node) { return tree.nodes[node].self.weight; });
  call.note_cut("threads", profile.threads.size());
  call.note_cut("functions",
                static_cast<size_t>(std::ranges::count_if(
                    profile.functions, [](const FunctionShare& one) { return one.self.samples != 0; })));
  call.note_cut("stacks", leaves.size());

  Json result{{"samples", tree.total().samples},
              {"truncated", profile.truncated},
              {"threads", Json::array()},
              {"functions", hottest_functions_json(profile, call.limit)},
              {"stacks", Json::array()}};
  for (const ThreadShare& thread :
       std::span(profile.threads).first(std::min(call.limit, profile.threads.size())))
    result["threads"].push_back({{"comm", thread.name},
                                 {"pid", pid_json(thread.pid)},
                                 {"tid", pid_json(thread.tid)},
                                 {"cgroup", text_or_null(thread.cgroup)},
                                 {"percent", rounded_percent(tree, thread.value)}});
  for (const uint32_t leaf : std::span(leaves).first(std::min(call.limit, leaves.size()))) {
    const std::vector<uint32_t> path = tree.path_to(leaf);
    const size_t kept = std::min(call.arguments.value("frames", size_t{12}), path.size() - 1);
    Json frames = Json::array();
    for (const uint32_t node : std::span(path).last(kept))
      frames.push_back(tree.name_of(node).text +
                       (tree.name_of(node).role == FrameRole::kernel ? "_[k]" : ""));
    result["stacks"].push_back({{"comm", tree.name_of(path.front()).text},
                                {"percent", rounded_percent(tree, tree.nodes[leaf].self)},
                                {"samples", tree.nodes[leaf].self.samples},
                                {"outer_frames_cut", path.size() - 1 - kept},
                                {"frames", std::move(frames)}});
  }
  return result;
}

Json answer_diff(ToolCall& call) {
  need_timeline(call);
  const auto [from, to, cpus] = std::tuple(flag_values(call.arguments, kBaseParameters[0]),
                                           flag_values(call.arguments, kBaseParameters[1]),
                                           flag_values(call.arguments, kBaseParameters[2]));
  SelectionText text = call.selection;
  if (!from.empty() || !to.empty())
    std::tie(text.from, text.to, text.at) = std::tuple(from, to, SelectionText::Values());
  if (!cpus.empty()) text.cpu = cpus;
  const bool has_base = !from.empty() || !to.empty() || !cpus.empty();
  if (!has_base && !call.selection.names_a_time()) {
    const std::vector<Spike> spikes = find_spikes(call.recording, call.query, 0s, call.stop).spikes;
    if (spikes.empty() || spikes.front().is_constant)
      throw Error("there is no spike to compare with the usual; give a time, or base_cpu");
    call.query = query_of(spikes.front(), call.query);
    call.notes.emplace_back("no time was given, so this is about the first spike");
  }
  Query base = resolve_selection(text, call.recording, call.style);
  if (from.empty() && to.empty()) base.span = call.query.span;
  const Difference difference =
      build_difference(has_base ? ComparedSide{call.recording, base} : usual_side(call.recording, call.query),
                       {call.recording, call.query}, call.stop);
  if (!has_base)
    call.notes.emplace_back(
        "`before` is the same CPUs and threads in the minute before and the minute after");
  call.note_cut("functions", difference.functions.size());
  return difference_json(difference, call.limit);
}

Json answer_replay(ToolCall& call) {
  need_timeline(call);
  Replay replay = build_replay(call.recording, call.query);
  keep_longest_turns(replay, call.arguments.value("limit", size_t{40}));
  Json result = replay_json(replay, call.query, call.recording, call.arguments.value("frames", size_t{6}));
  for (const char* key : {"marks", "counters", "interrupts", "softirqs"}) {
    Json& list = result[key];
    call.note_cut(key, list.size());
    if (list.size() > call.limit) list.erase(list.begin() + static_cast<ptrdiff_t>(call.limit), list.end());
  }
  return result;
}

Json answer_heatmap(ToolCall& call) {
  need_timeline(call);
  const auto layer =
      id_at<HeatLayer>(choice_among("layer", call.arguments.value("layer", "samples"), kHeatLayerNames));
  const HeatPicture picture = heat_picture_of({call.recording, call.query, call.style, layer}, std::nullopt);
  call.png = draw_heat_picture(picture).png();
  return {{"layer", picture.layer}, {"cell_seconds", to_seconds(picture.lanes.step)}};
}

}  // namespace

std::vector<Tool> sample_tools() {
  return {
      {"spikes",
       "Spikes",
       "What is notable on single cores, the most notable first: saturation, bursts, kernel or softirq time, "
       "other code, a hopping thread or a stall. "
       "Pass a spike's cpu, start and end to the other tools as cpu, from and to.",
       {{"spikes", "array"}, {"groups", "array"}, {"total", "integer"}},
       answer_spikes},
      {"explain",
       "Explain",
       "Checks a selection for the usual causes. Each finding is found, clear or unknown, with its numbers "
       "and what to look at next.",
       {{"findings", "array"}, {"spikes", "array"}},
       answer_explain,
       Capture::scheduler},
      {"hot_stacks",
       "Hot stacks",
       "The threads, functions and stacks with most CPU time, kernel and user together. Frames run from "
       "caller to callee, and the kernel's end in _[k].",
       {{"samples", "integer"}, {"threads", "array"}, {"functions", "array"}, {"stacks", "array"}},
       answer_hot_stacks,
       Capture::plain,
       {kFramesParameter}},
      {"diff",
       "Difference",
       "Which functions and threads grew or shrank, in CPU milliseconds a second: against the base, or with "
       "none against the minutes around the selection.",
       {{"unit", "string"},
        {"before", "object"},
        {"after", "object"},
        {"functions", "array"},
        {"threads", "array"},
        {"grown_stack", "array"}},
       answer_diff,
       Capture::plain,
       {kBaseParameters.begin(), kBaseParameters.end()}},
      {"replay",
       "Replay",
       "Who ran and who waited, in order, with the counters and log lines. Give one cpu and a second or so. "
       "It keeps the 40 longest turns unless limit says otherwise.",
       {{"turns", "array"}, {"marks", "array"}, {"counters", "array"}},
       answer_replay,
       Capture::scheduler,
       {{"frames", Parameter::Type::integer, "The innermost frames to keep of each stack (default 6)", "", 1,
         100}}},
      {"heatmap",
       "Heatmap",
       "A PNG image with a lane for each CPU over time, and the subsecond heatmaps of the hottest CPU and of "
       "all.",
       {{"layer", "string"}, {"cell_seconds", "number"}},
       answer_heatmap,
       Capture::plain,
       {{"layer", Parameter::Type::text, "What the colours count",
         "samples|steal|iowait|interrupts|frequency|wait"}}},
  };
}

}  // namespace corescope
