#include "answers/fleet/fleet_spikes_answer.h"

#include <nlohmann/json.hpp>

#include "formats/model/stack_key.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

/// Each would need the samples, and a fleet's spikes were found before the question was asked.
void refuse_filters_of_one_host(const FleetScope& scope) {
  const SelectionText& text = scope.text;
  for (const auto& [values, name] : {std::pair{&text.pid, "pid"},
                                     {&text.tid, "tid"},
                                     {&text.hide_pid, "hide-pid"},
                                     {&text.kind, "kind"},
                                     {&text.event, "event"}}) {
    if (!values->empty())
      throw UsageError("{} cannot choose among the spikes of a fleet; give one host to {}, and a time",
                       scope.words.parameter(name), scope.words.parameter("host"));
  }
}

}  // namespace

FleetSpikesAnswer answer_spikes(const FleetScope& scope, const SpikesRequest& request) {
  refuse_filters_of_one_host(scope);
  Census census = scope.census_of(scope.query);
  const size_t count = std::min(request.count, kMostFleetSpikes);
  FleetSpikesAnswer answer{answer_about(scope, scope.query, census),
                           find_fleet_spikes(*scope.store, census.slice, scope.query, count),
                           std::move(census)};
  answer.listed_stacks = std::min(count, answer.found.stacks.size());
  uint64_t left_out = 0;
  for (const CountedHost& host : answer.census.hosts) {
    for (const SegmentRow& segment : host.segments) left_out += segment.spikes_left_out;
  }
  if (left_out != 0) {
    answer.notes.push_back(
        fmt::format("the segments of this time have {} that only their own host lists; give it alone to {}",
                    counted(left_out, "smaller spike"), scope.words.parameter("host")));
  }
  return answer;
}

Json spiking_stack_json(const SpikingStack& stack) {
  return {{"stack_key", key_text(stack.stack)},
          {"process", text_or_null(printable(stack.process))},
          {"function", text_or_null(printable(stack.function))},
          {"hosts", stack.hosts},
          {"spikes", stack.spikes},
          {"notable", stack.notable},
          {"first", unix_seconds(stack.first)},
          {"last", unix_seconds(stack.last)}};
}

Json fleet_spike_json(const FleetSpike& spike) {
  Json row{{"host", spike.host}};
  row.update(spike_json(spike.spike()));
  row.update({{"stack_key", spike.stack == 0 ? Json() : Json(key_text(spike.stack))},
              {"held_up", nullptr},
              {"marks", nullptr},
              {"notable", spike.is_notable()},
              {"stack", spike.frames}});
  return row;
}

Json spikes_json(const FleetSpikesAnswer& answer) {
  Json result{{"spikes", Json::array()},
              {"stacks", Json::array()},
              {"groups", Json::array()},
              {"total", answer.found.total},
              {"total_stacks", answer.found.stacks.size()}};
  for (const FleetSpike& spike : answer.found.spikes) result["spikes"].push_back(fleet_spike_json(spike));
  for (const SpikingStack& stack : std::span(answer.found.stacks).first(answer.listed_stacks))
    result["stacks"].push_back(spiking_stack_json(stack));
  result.update(times_json(answer));
  result.update(census_json(answer.census));
  result["notes"] = answer.notes;
  return result;
}

}  // namespace corescope
