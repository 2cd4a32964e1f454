#include "answers/fleet/hosts_answer.h"

#include <nlohmann/json.hpp>

#include <numeric>

#include "fleet/questions/fleet_spikes.h"

namespace corescope {
namespace {

Json host_row_json(const HostsAnswer& answer, size_t place) {
  const CountedHost& host = answer.census.hosts[place];
  const Hottest& hottest = answer.hottest[place];
  const auto known_if = [](bool is_known, Json value) { return is_known ? std::move(value) : Json(); };
  const bool is_heard_of = !host.span().empty();
  const bool has_time = !host.segments.empty();
  const bool is_measured = hottest.state == CellState::measured;
  Json labels = Json::object();
  for (const std::string& label : host.labels)
    labels[std::string(key_of_label(label))] = value_of_label(label);
  uint64_t bytes = 0;
  for (const SegmentRow& segment : host.segments) bytes += segment.bytes;
  return {{"host", host.host},
          {"state", kHostStateNames[index_of(host.state)]},
          {"why", text_or_null(describe_host_state(host, answer.census, answer.style))},
          {"cpus", known_if(is_heard_of, host.cpus)},
          {"first", known_if(is_heard_of, unix_seconds(host.first))},
          {"last", known_if(is_heard_of, unix_seconds(host.last))},
          {"recorded_seconds", std::round(to_seconds(host.recorded) * 1000) / 1000},
          {"coverage", std::round(host.coverage * 1000) / 10},
          {"clock_error_seconds", known_if(host.clock_error != 0ns, to_seconds(host.clock_error))},
          {"hottest_percent", known_if(is_measured, hottest.percent)},
          {"hottest_cpu", known_if(is_measured, cpu_json(hottest.cpu))},
          {"hottest_time", known_if(is_measured, unix_seconds(hottest.time))},
          {"notable_spikes", known_if(has_time, answer.notable_spikes[place])},
          {"has_loss", known_if(has_time, has_lost_samples(host, answer.query.span))},
          {"never_sent",
           known_if(host.never_sent != 0 || (is_heard_of && host.problem.empty()), host.never_sent)},
          {"segments", host.segments.size()},
          {"bytes", bytes},
          {"labels", std::move(labels)},
          {"problem", text_or_null(host.problem)}};
}

}  // namespace

HostsAnswer answer_hosts(const FleetScope& scope) {
  Census census = scope.census_of(scope.query, /*with_heat=*/true);
  need_segments(census);
  HostsAnswer answer{answer_about(scope, scope.query, census), std::move(census), {}, {}, scope.style};
  const std::vector<CountedHost>& hosts = answer.census.hosts;
  for (const CountedHost& host : hosts) answer.hottest.push_back(lane_of(host, answer.query.span, 1).front());
  answer.notable_spikes.resize(hosts.size());
  for (const HostSpike& spike : notable_spikes(*scope.store, answer.census.slice)) {
    const auto host = std::ranges::lower_bound(hosts, spike.host, {}, &HostRow::host);
    if (host != hosts.end() && host->host == spike.host)
      ++answer.notable_spikes[static_cast<size_t>(host - hosts.begin())];
  }
  return answer;
}

std::vector<size_t> hosts_by_state(const Census& census) {
  std::vector<size_t> places(census.hosts.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, {}, [&census](size_t place) { return census.hosts[place].state; });
  return places;
}

Json hosts_json(const HostsAnswer& answer, size_t count) {
  Json result{{"hosts", Json::array()}};
  for (const size_t place : hosts_by_state(answer.census)) {
    if (result["hosts"].size() < count) result["hosts"].push_back(host_row_json(answer, place));
  }
  result.update(times_json(answer));
  result.update(census_json(answer.census));
  result["notes"] = answer.notes;
  return result;
}

}  // namespace corescope
