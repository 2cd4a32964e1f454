#include "answers/fleet/fleet_stacks_answers.h"

#include <nlohmann/json.hpp>

#include <future>

namespace corescope {
namespace {

void refuse_stack_key(const FleetScope& scope) {
  if (scope.query.stack)
    throw UsageError("{} chooses among spikes; choose among stacks with {}", scope.words.parameter("stack"),
                     scope.words.parameter("match"));
}

bool has_no_pattern(std::span<const std::string> hosts) {
  return std::ranges::none_of(hosts,
                              [](const std::string& host) { return host.find('*') != std::string::npos; });
}

FleetQuery side_before(const FleetScope& scope, const SelectionText& base) {
  const FleetQuery& after = scope.query;
  FleetQuery before = scope.resolve(overlaid(scope.text, base));
  if (!base.names_a_time()) before.filter.span = after.filter.span;
  // A label of the base takes the place of those with its key, and the others stay.
  for (const auto& labels : after.labels.wanted) {
    const auto key_of = [](const std::vector<std::string>& list) { return key_of_label(list.front()); };
    if (std::ranges::count(before.labels.wanted, key_of(labels), key_of) == 0)
      before.labels.wanted.push_back(labels);
  }
  const bool names_hosts = !after.hosts.empty() && has_no_pattern(after.hosts);
  if (base != SelectionText()) {
    // With no label of its own to differ in, a host would be among those that it is compared with.
    if (names_hosts && base.host.empty() && !base.names_a_time() &&
        before.labels.wanted.size() > after.labels.wanted.size())
      before.without_hosts = std::exchange(before.hosts, {});
    if (names_hosts && !has_no_pattern(before.hosts) && !base.names_a_time())
      before.without_hosts = after.hosts;
  } else if (!names_hosts && !after.labels.wanted.empty()) {
    before.labels.unwanted = after.labels.wanted.back();
    before.labels.wanted.pop_back();
  } else if (!after.hosts.empty()) {
    before.without_hosts = std::exchange(before.hosts, {});
  } else {
    const Wording& words = scope.words;
    throw UsageError(
        "say what to compare: a host with its peers by {}, the values of a label by {}, or two times by {} "
        "and {}",
        words.parameter("host"), words.parameter("label"), words.parameter("base-from"),
        words.parameter("base-to"));
  }
  return before;
}

}  // namespace

FleetFlameAnswer answer_flame(const FleetScope& scope, const FlameRequest& request) {
  refuse_stack_key(scope);
  FleetQuery query = scope.query;
  if (request.with_idle) query.filter = with_idle(query.filter);
  Census census = scope.census_of(query);
  FleetProfile built =
      build_fleet_profile(*scope.store, census, query.filter, /*with_parts=*/false, scope.stop);
  FleetFlameAnswer answer{{answer_about(scope, query, census), std::move(built.profile)},
                          std::move(census),
                          std::move(built.hosts),
                          built.is_from_rollups};
  std::ranges::move(scope.words.of_each(built.notes), std::back_inserter(answer.notes));
  if (answer.profile.tree.total().samples == 0)
    answer.notes.emplace_back(query.filter.wants_samples() ? "no sample matches the selection"
                                                           : "no wait matches the selection");
  if (query.filter.wants_waits() && query.filter.idle_waits == IdleWaits::automatic &&
      !query.filter.chooses_threads())
    answer.notes.emplace_back("the waits of threads that had nothing to do are put aside");
  return answer;
}

Json fleet_keys_json(const FleetFlameAnswer& answer, size_t count) {
  Json result{{"from_rollups", answer.is_from_rollups}, {"hosts", Json::array()}};
  for (const auto& [host, value] : std::span(answer.hosts).first(std::min(count, answer.hosts.size())))
    result["hosts"].push_back({{"host", host}, {"samples", value.samples}, {"weight", value.weight}});
  result.update(census_json(answer.census));
  result["notes"] = answer.notes;
  return result;
}

bool compares_hosts(const std::string& path, const SelectionText& text, const SelectionText& base) {
  const bool is_within_host = base != SelectionText() || !text.cpu.empty() || !text.at.empty() ||
                              !text.pid.empty() || !text.tid.empty();
  return is_fleet(path) && (!lone_host_of(text) || !text.label.empty() || !base.host.empty() ||
                            !base.label.empty() || !is_within_host);
}

FleetDiffAnswer answer_diff(const FleetScope& scope, const DiffRequest& request) {
  refuse_stack_key(scope);
  const std::array queries{side_before(scope, request.base), scope.query};
  Census after = scope.census_of(queries[1]);
  Census before = scope.census_of(queries[0]);
  const auto profile_of_side = [&scope](const Census& census, const FleetQuery& query) {
    return build_fleet_profile(*scope.store, census, query.filter, /*with_parts=*/true, scope.stop);
  };
  auto later = std::async(std::launch::async, profile_of_side, std::cref(after), std::cref(queries[1]));
  FleetProfile one = profile_of_side(before, queries[0]);
  FleetProfile other = later.get();

  FleetDiffAnswer answer{
      {answer_about(scope, queries[1], after), compare_fleets(one, other, scope.query.filter.state),
       fleet_title(queries[0], before, scope.style), false, request.count},
      std::move(before),
      std::move(after),
      one.is_from_rollups || other.is_from_rollups};
  answer.is_for_each_host = true;
  for (std::string& note : answer.notes) note.insert(0, "after: ");
  for (const std::string& note : describe_census(answer.census_before, scope.style))
    answer.notes.push_back("before: " + note);
  std::ranges::move(difference_notes(answer.difference, scope.words), std::back_inserter(answer.notes));
  return answer;
}

Json difference_json(const FleetDiffAnswer& answer) {
  Json result = difference_json(static_cast<const DiffAnswer&>(answer));
  result["before"].update(census_json(answer.census_before));
  result["after"].update(census_json(answer.census_after));
  result.update(census_json(answer.census_after));
  result["from_rollups"] = answer.is_from_rollups;
  for (Json* part : {&result, &result["before"], &result["after"]}) forget_wait_caveats(*part);
  return result;
}

}  // namespace corescope
