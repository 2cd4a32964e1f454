// What the tools do when they are asked about many hosts.
#include <nlohmann/json.hpp>

#include "answers/fleet/fleet_incident.h"
#include "answers/fleet/fleet_stacks_answers.h"
#include "answers/fleet/hosts_answer.h"
#include "cli/mcp/tool.h"

namespace corescope {
namespace {

constexpr Parameter kStackParameter{
    "stack", Parameter::Type::text,
    "Only spikes with this stack_key, over all of the fleet's time unless one is given"};
constexpr Parameter kBaseHostParameter{"base_host", Parameter::Type::text, "The hosts of the side before"};
constexpr Parameter kBaseLabelParameter{"base_label", Parameter::Type::text,
                                        "Its label, in place of the one with that key"};

Json call_hosts(FleetCall& call) {
  const HostsAnswer answer = call.take(answer_hosts(call.scope));
  call.note_cut("hosts", answer.census.hosts.size());
  return hosts_json(answer, call.limit);
}

Json call_fleet_spikes(FleetCall& call) {
  constexpr size_t kInnermostFrames = 8;
  const FleetSpikesAnswer answer = call.take(answer_spikes(call.scope, {call.limit}));
  call.note_cut("spikes", answer.found.total);
  call.note_cut("stacks", answer.found.stacks.size());
  Json result = spikes_json(answer);
  for (size_t place = 0; place < answer.found.spikes.size(); ++place) {
    const FleetSpike& spike = answer.found.spikes[place];
    const size_t kept = std::min(kInnermostFrames, spike.frames.size());
    result["spikes"][place].update({{"time", call.scope.style.full(spike.start)},
                                    {"stack", std::span(spike.frames).last(kept)},
                                    {"outer_frames_cut", spike.frames.size() - kept}});
  }
  return result;
}

Json call_fleet_explain(FleetCall& call) {
  return explanation_json(call.take(answer_explain(call.scope, call.warn)));
}

Json call_fleet_hot_stacks(FleetCall& call) {
  const FleetFlameAnswer answer = call.take(answer_flame(call.scope, {}));
  call.note_cut("hosts", answer.hosts.size());
  Json result = hot_stacks_result(call, answer);
  result.update(fleet_keys_json(answer, call.limit));
  return result;
}

Json call_fleet_diff(FleetCall& call) {
  const FleetDiffAnswer answer = call.take(answer_diff(call.scope, {.base = call.base, .count = call.limit}));
  call.notes.push_back(
      fmt::format("`before` is {}, and each side is the average of its hosts", answer.title_before));
  call.note_cut("functions", answer.difference.functions.size());
  return difference_json(answer);
}

}  // namespace

void add_fleet_tools(std::vector<Tool>& tools) {
  const auto widen = [&tools](std::string_view name, Json (*answer)(FleetCall&), std::string_view description,
                              std::vector<Parameter> parameters) -> Tool& {
    Tool& tool = *std::ranges::find(tools, name, &Tool::name);
    tool.answer_of_fleet = answer;
    tool.fleet_description = description;
    tool.parameters.insert(tool.parameters.end(), parameters.begin(), parameters.end());
    return tool;
  };
  widen("spikes", call_fleet_spikes,
        "Without one host, those of the whole fleet; `stacks` then says on how many hosts each stack_key "
        "spiked, and since when.",
        {kStackParameter});
  widen("explain", call_fleet_explain, "Without one host, it goes to the host of the most notable spike.",
        {kStackParameter});
  widen("hot_stacks", call_fleet_hot_stacks, "Without one host, the sum of all.", {});
  widen("diff", call_fleet_diff,
        "A host alone is compared with its peers, and a label with its other values. With cpu or at, a host "
        "is compared with its own usual.",
        {kBaseHostParameter, kBaseLabelParameter})
      .is_for_fleet = compares_hosts;
  tools.insert(tools.begin() + 1,
               {.name = "hosts",
                .title = "The fleet's hosts",
                .description = "Each host with its labels, hottest core and notable spikes. Those that are "
                               "missing, late or have a "
                               "wrong clock come first: no other answer can speak for them.",
                .results = {{"hosts", "array"}},
                .answer_of_fleet = call_hosts});
}

}  // namespace corescope
