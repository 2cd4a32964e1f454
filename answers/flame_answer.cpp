#include "answers/flame_answer.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <numeric>

#include "analysis/recording/labels.h"
#include "analysis/views/workload_shares.h"
#include "formats/model/languages.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

Json language_json(const FlameName& name) {
  const Language* language = language_of(name.role);
  return language != nullptr ? Json(language->key) : Json();
}

Json value_json(const FlameValue& value) { return {{"samples", value.samples}, {"weight", value.weight}}; }

double percent_in(const FlameTree& tree, const FlameValue& value) {
  return std::round(percent_of(value.weight, tree.total().weight) * 10) / 10;
}

Json shares_json(const Profile& profile, Grouping grouping) {
  Json list = Json::array();
  for (const ThreadShare& share : shares_by(profile, grouping)) {
    list.push_back(joined_objects({grouping == Grouping::cgroup ? cgroup_json(share.cgroup, share.workload)
                                                                : workload_json(share.workload),
                                   value_json(share.value)}));
  }
  return list;
}

/// A model pays for every key, so those that are null are left out.
Json known_names_json(const ThreadShare& thread) {
  const Workload& workload = thread.workload;
  Json keys = Json::object();
  if (!thread.host.empty()) keys["host"] = thread.host;
  for (const WorkloadFilter& part : kWorkloadFilters) {
    if (!(workload.*part.name).empty()) keys[std::string(part.key())] = workload.*part.name;
  }
  return keys;
}

Json thread_json(const ThreadShare& thread) {
  if (thread.host.empty()) return {{"pid", thread.pid}, {"tid", thread.tid}, {"comm", thread.name}};
  return {{"host", thread.host},
          {"pid", pid_json(thread.pid)},
          {"tid", pid_json(thread.tid)},
          {"comm", thread.name}};
}

Json all_but_stacks_json(const FlameAnswer& answer, const Json* of_fleet) {
  const Profile& profile = answer.profile;
  const FlameTree& tree = profile.tree;
  Json result = value_json(tree.total());
  result.update(times_json(answer));
  result["event"] = answer.query.event;
  result["weight_unit"] = tree.weight_is_time ? "nanoseconds" : "events";
  result["truncated"] = profile.truncated;
  result.update(caveats_json(profile.caveats));
  if (answer.query.wants_waits()) {
    result["state"] = kThreadStateNames[index_of(answer.query.state)];
    result["idle_seconds_aside"] = to_seconds(profile.caveats.waits.idle);
    result.update(wait_caveats_json(profile.caveats.waits));
  }
  Json threads = Json::array();
  for (const ThreadShare& thread : profile.threads) {
    threads.push_back(joined_objects(
        {thread_json(thread), cgroup_json(thread.cgroup, thread.workload), value_json(thread.value)}));
  }
  result["threads"] = std::move(threads);
  for (const GroupingRow& grouping : kGroupingTable)
    result[std::string(grouping.key)] = shares_json(profile, grouping.value);
  Json functions = Json::array();
  for (const FunctionShare& function : profile.functions) {
    const FlameName& name = tree.names[function.name];
    functions.push_back({{"name", name.text},
                         {"module", text_or_null(name.module)},
                         {"kernel", name.role == FrameRole::kernel},
                         {"language", language_json(name)},
                         {"inlined", name.role == FrameRole::inlined},
                         {"self", value_json(function.self)},
                         {"total", value_json(function.total)}});
  }
  result["functions"] = std::move(functions);
  Json lines = Json::array();
  for (const LineShare& line : profile.lines) {
    lines.push_back({{"function", line.function}, {"file", line.file}, {"line", line.line}});
    lines.back().update(value_json(line.value));
  }
  result["lines"] = std::move(lines);
  if (of_fleet == nullptr) return result;
  forget_wait_caveats(result);
  result.update(*of_fleet);
  return result;
}

std::string why_empty(const AnswerScope& scope, const Profile& profile) {
  if (!scope.query.wants_samples()) return "no wait matches the selection";
  const uint64_t idle = profile.all_by_kind[index_of(SampleKind::idle)];
  if (idle == 0 ||
      std::accumulate(profile.all_by_kind.begin(), profile.all_by_kind.end(), uint64_t{0}) != idle)
    return "no sample matches the selection";
  return fmt::format("the selection is all idle; {} idle shows idle stacks", scope.words.parameter("kind"));
}

Json hot_stack_json(const Profile& profile, uint32_t link, size_t most_frames) {
  const StackTree& stacks = profile.stacks;
  const std::vector<uint32_t> path = stacks.path_to(link);
  const size_t kept = std::min(most_frames, path.size() - 1);
  Json frames = Json::array();
  for (const uint32_t name : std::span(path).last(kept))
    frames.push_back(stacks.names[name].text + (stacks.names[name].role == FrameRole::kernel ? "_[k]" : ""));
  return {{"comm", stacks.names[path.front()].text},
          {"percent", percent_in(profile.tree, stacks.links[link].self)},
          {"samples", stacks.links[link].self.samples},
          {"outer_frames_cut", path.size() - 1 - kept},
          {"frames", std::move(frames)}};
}

}  // namespace

FlameAnswer answer_flame(const AnswerScope& scope, const FlameRequest& request) {
  scope.need_state();
  const Query query = request.with_idle ? with_idle(scope.query) : scope.query;
  Profile profile = build_profile(scope.inquiry, query);
  FlameAnswer answer{answer_about(scope, query), std::move(profile)};
  add_wait_caveats(scope, answer.profile.caveats.waits, answer);
  if (answer.profile.tree.total().samples == 0) answer.notes.push_back(why_empty(scope, answer.profile));
  return answer;
}

void write_flame_json(const FlameAnswer& answer, const std::function<void(std::string_view)>& write,
                      const Json* of_fleet) {
  constexpr std::string_view kEnd = "\n}\n";
  const std::string head = json_text(all_but_stacks_json(answer, of_fleet));
  write(std::string_view(head).substr(0, head.size() - kEnd.size()));
  write(",\n  \"stacks\": [");
  const StackTree& stacks = answer.profile.stacks;
  std::vector<std::string> lines;
  lines.reserve(stacks.names.size());
  for (const FlameName& name : stacks.names) lines.push_back("\n        " + json_line(name.text));
  bool has_any = false;
  stacks.visit_stacks([&](std::span<const uint32_t> path, size_t /*shared*/, const FlameValue& value) {
    write(fmt::format("{}\n    {{\n      \"samples\": {},\n      \"weight\": {},\n      \"frames\": [",
                      std::exchange(has_any, true) ? "," : "", value.samples, value.weight));
    for (size_t place = 0; place < path.size(); ++place) {
      if (place != 0) write(",");
      write(lines[path[place]]);
    }
    write("\n      ]\n    }");
  });
  write(has_any ? "\n  ]" : "]");
  write(kEnd);
}

Json hot_stacks_json(const Profile& profile, const HotStacksRequest& request) {
  Json result{{"samples", profile.tree.total().samples},
              {"truncated", profile.truncated},
              {"threads", Json::array()},
              {"functions", hottest_functions_json(profile, request.count)},
              {"stacks", Json::array()}};
  for (const ThreadShare& thread :
       std::span(profile.threads).first(std::min(request.count, profile.threads.size())))
    result["threads"].push_back(joined_objects({{{"comm", thread.name},
                                                 {"pid", pid_json(thread.pid)},
                                                 {"tid", pid_json(thread.tid)},
                                                 {"cgroup", text_or_null(thread.cgroup)},
                                                 {"percent", percent_in(profile.tree, thread.value)}},
                                                known_names_json(thread)}));
  const std::vector<StackLink>& links = profile.stacks.links;
  std::vector<uint32_t> ends;
  for (uint32_t link = 1; link < links.size(); ++link) {
    if (links[link].self.samples != 0) ends.push_back(link);
  }
  std::ranges::stable_sort(ends, std::greater(), [&links](uint32_t link) { return links[link].self.weight; });
  for (const uint32_t link : std::span(ends).first(std::min(request.count, ends.size())))
    result["stacks"].push_back(hot_stack_json(profile, link, request.frames));
  return result;
}

Json hottest_functions_json(const Profile& profile, size_t count) {
  const FlameTree& tree = profile.tree;
  Json functions = Json::array();
  for (const FunctionShare& function :
       std::span(profile.functions).first(std::min(count, profile.functions.size()))) {
    const FlameName& name = tree.names[function.name];
    if (function.self.samples == 0) break;
    functions.push_back({{"name", name.text},
                         {"module", text_or_null(name.module)},
                         {"kernel", name.role == FrameRole::kernel},
                         {"language", language_json(name)},
                         {"self_percent", percent_in(tree, function.self)},
                         {"total_percent", percent_in(tree, function.total)}});
  }
  return functions;
}

}  // namespace corescope
