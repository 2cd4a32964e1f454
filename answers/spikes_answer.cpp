#include "answers/spikes_answer.h"

#include <nlohmann/json.hpp>

#include "analysis/spikes/spike_key.h"
#include "analysis/spikes/spike_table.h"
#include "formats/model/stack_key.h"

namespace corescope {
namespace {

double rounded_percent(double share) { return std::round(share * 1000) / 10; }

Json cpus_json(const std::vector<CpuId>& cpus) {
  Json list = Json::array();
  std::ranges::transform(cpus, std::back_inserter(list), cpu_json);
  return list;
}

Json group_json(const SpikeReport& report, const SpikeGroup& group) {
  const Spike& first = report.spikes[group.members.front()];
  const bool is_stall = first.pattern == SpikePattern::stall;
  return {{"count", group.members.size()},
          {"period", group.period ? Json(std::round(to_seconds(*group.period) * 1000) / 1000) : Json()},
          {"start", unix_seconds(first.span.start)},
          {"end", unix_seconds(report.spikes[group.members.back()].span.end)},
          {"pattern", kSpikePatternNames[index_of(first.pattern)]},
          {"cpus", cpus_json(cpus_of(report, group))},
          {"process", is_stall ? Json() : text_or_null(first.process)},
          {"function", is_stall ? Json() : text_or_null(group.function)},
          {"unusual", first.is_unusual}};
}

}  // namespace

SpikesAnswer answer_spikes(const AnswerScope& scope, const SpikesRequest& request) {
  scope.need_times("spikes");
  SpikeReport report = find_spikes(scope.inquiry, scope.query);
  const size_t listed = std::min(request.count, report.spikes.size());
  return {answer_about(scope, scope.query, report.notes), std::move(report), listed};
}

std::optional<Spike> first_spike(const AnswerScope& scope) {
  const std::vector<Spike> spikes = find_spikes(scope.inquiry, scope.query).spikes;
  return spikes.empty() ? std::nullopt : std::optional(spikes.front());
}

Json portrait_json(const ThreadPortrait& thread) {
  return joined_objects({{{"process", text_or_null(thread.process)},
                          {"comm", text_or_null(thread.comm)},
                          {"pid", pid_json(thread.pid)},
                          {"tid", pid_json(thread.tid)}},
                         cgroup_json(thread.cgroup, thread.workload),
                         {{"function", text_or_null(thread.function)},
                          {"leaf", text_or_null(thread.leaf)},
                          {"stack", thread.stack}}});
}

Json held_up_json(const HeldUp& victim) {
  Json keys{{"process", text_or_null(victim.thread.process)},
            {"comm", text_or_null(victim.thread.comm)},
            {"pid", pid_json(victim.thread.pid)},
            {"tid", pid_json(victim.thread.tid)},
            {"reason", reason_json(victim.reason)},
            {"seconds", victim.seconds > 0 ? Json(std::round(victim.seconds * 1000) / 1000) : Json()}};
  keys.update(cgroup_json(victim.thread.cgroup, victim.thread.workload));
  return keys;
}

Json held_up_json(std::span<const HeldUp> victims) {
  Json list = Json::array();
  for (const HeldUp& victim : victims) list.push_back(held_up_json(victim));
  return list;
}

Json stack_key_json(const Spike& spike) {
  const std::optional<uint64_t> key = spike_key(spike);
  return key ? Json(key_text(*key)) : Json();
}

Json spike_json(const Spike& spike) {
  Json keys{{"cpu", cpu_json(spike.cpu)},
            {"start", unix_seconds(spike.span.start)},
            {"end", unix_seconds(spike.span.end)},
            {"kind", spike.kind_name()},
            {"process", text_or_null(spike.process)},
            {"function", text_or_null(spike.function)},
            {"leaf", text_or_null(spike.leaf)},
            {"state", spike.is_waiting() ? "waiting" : "running"},
            {"unusual", spike.is_unusual},
            {"incident", spike.incident ? Json(*spike.incident) : Json()},
            {"occasions", spike.occasions},
            {"pattern", kSpikePatternNames[index_of(spike.pattern)]},
            {"mechanism", text_or_null(std::string(kMechanismNames[index_of(spike.mechanism)]))},
            {"reason", reason_json(spike.reason)},
            {"cpus", cpus_json(spike.cpus)},
            {"pid", pid_json(spike.pid)},
            {"tid", pid_json(spike.tid)},
            {"comm", text_or_null(spike.comm)}};
  keys.update(cgroup_json(spike.cgroup, spike.workload));
  keys.update({{"stack_key", stack_key_json(spike)},
               {"threads", spike.threads},
               {"held_up", held_up_json(spike.held_up)},
               {"percent", rounded_percent(spike.share)},
               {"usual", rounded_percent(spike.usual)},
               {"others_busy", spike.others_busy ? Json(rounded_percent(*spike.others_busy)) : Json()},
               {"constant", spike.is_constant},
               {"score", std::round(spike.score * 1000) / 1000},
               {"group", spike.group ? Json(*spike.group) : Json()},
               {"marks", marks_json(spike.marks)}});
  return keys;
}

Json spikes_json(const SpikesAnswer& answer) {
  const SpikeReport& report = answer.report;
  Json result{{"spikes", Json::array()},
              {"groups", Json::array()},
              {"total", report.spikes.size()},
              {"wall_clock", answer.has_wall_clock},
              {"notes", answer.notes}};
  // Groups are in the order of their first spikes, so those of the listed ones come first.
  size_t groups = 0;
  for (const Spike& spike : std::span(report.spikes).first(answer.listed)) {
    result["spikes"].push_back(with_host(answer, spike_json(spike)));
    if (spike.group) groups = std::max(groups, *spike.group + 1);
  }
  for (const SpikeGroup& group : std::span(report.groups).first(groups))
    result["groups"].push_back(group_json(report, group));
  result.update(caveats_json(answer.caveats));
  return result;
}

}  // namespace corescope
