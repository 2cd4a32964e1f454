#include "fleet/questions/census.h"

#include "formats/text/quantities.h"

namespace corescope {
namespace {

WallInterval span_of_those(std::span<const HostRow> hosts, bool takes_wrong_clocks) {
  WallInterval span;
  for (const HostRow& host : hosts) {
    if (host.span().empty() || (host.clock_error != 0ns && !takes_wrong_clocks)) continue;
    span = span.empty() ? host.span() : span.joined_with(host.span());
  }
  return span;
}

/// Segments may overlap, where counters were imported beside samples.
Nanos covered_time(std::span<const HeatedSegment> segments, WallInterval span) {
  Nanos covered{};
  for (const HeatedSegment& segment : segments) {
    covered += std::max(0ns, segment.span().clipped_to(span).length());
    span.start = std::max(span.start, segment.end);
  }
  return covered;
}

/// A host that is named and that the store has never heard of is missing too.
void add_unheard_hosts(std::span<const HostRow> all, const FleetQuery& query,
                       std::vector<CountedHost>& hosts) {
  for (const std::string& name : query.hosts) {
    const auto is_it = [&name](const HostRow& host) { return host.host == name; };
    if (name.find('*') == std::string::npos && std::ranges::none_of(all, is_it) &&
        std::ranges::none_of(hosts, is_it))
      hosts.push_back({{.host = name, .problem = "the fleet has no such host"}});
  }
  std::ranges::sort(hosts, {}, &HostRow::host);
}

/// `expected` is the part of `span` in which the fleet has anything.
void judge_host(CountedHost& host, WallInterval span, WallInterval expected, WallTime newest,
                bool has_segments) {
  constexpr double kNearlyAll = 0.9;
  std::ranges::sort(host.segments, {}, [](const SegmentRow& row) { return std::pair(row.start, row.id); });
  const auto covered = [&](WallInterval time) {
    return has_segments ? covered_time(host.segments, time)
                        : std::max(0ns, host.span().clipped_to(time).length());
  };
  host.recorded = covered(span);
  host.coverage = ratio(covered(expected), std::max(1ns, expected.length()));
  if (!host.segments.empty()) {
    host.clock_error = std::ranges::max(host.segments, {}, [](const SegmentRow& row) {
                         return std::chrono::abs(row.clock_error);
                       }).clock_error;
  }
  if (host.clock_error != 0ns) {
    host.state = HostState::wrong_clock;
  } else if (host.recorded == 0ns) {
    host.state = HostState::missing;
  } else if (host.last < span.end && newest - host.last > std::max(kLateAfter, 2 * host.longest_segment)) {
    host.state = HostState::late;
  } else {
    host.state = has_segments && host.coverage < kNearlyAll ? HostState::partial : HostState::ok;
  }
}

}  // namespace

WallInterval span_of_all(std::span<const HostRow> hosts) { return span_of_those(hosts, true); }

WallInterval trusted_span(std::span<const HostRow> hosts) {
  const WallInterval span = span_of_those(hosts, false);
  return span.empty() ? span_of_all(hosts) : span;
}

double host_hours_in(std::span<const HostRow> hosts, WallInterval span) {
  double hours = 0;
  for (const HostRow& host : hosts) hours += std::max(0.0, ratio(host.span().clipped_to(span).length(), 1h));
  return hours;
}

Census take_census(FleetStore& store, std::span<const HostRow> all, const FleetQuery& query, bool with_heat) {
  const WallInterval span = query.filter.span;
  std::vector<HostRow> chosen;
  std::ranges::copy_if(all, std::back_inserter(chosen), [&query](const HostRow& host) {
    return matches_host(query.hosts, host.host) &&
           (query.without_hosts.empty() || !matches_host(query.without_hosts, host.host));
  });
  Census census{{span}, {}, host_hours_in(chosen, span) <= kMostHostHours};
  absl::flat_hash_map<std::string, size_t> places;
  for (HostRow& host : chosen) {
    places[host.host] = census.hosts.size();
    census.slice.hosts.push_back(host.host);
    census.slice.longest_segment = std::max(census.slice.longest_segment, host.longest_segment);
    census.hosts.push_back({std::move(host)});
  }
  // Whatever their labels: a host that had another version then was not missing.
  if (census.has_segments && !span.empty()) {
    for (HeatedSegment& segment : store.segments(census.slice, with_heat)) {
      if (!query.filter.wants_waits())
        std::erase_if(segment.troubles, [](const Trouble& one) { return one.cause == kLostWaitsCause; });
      if (const auto place = places.find(segment.host); place != places.end())
        census.hosts[place->second].segments.push_back(std::move(segment));
    }
  }
  census.slice.labels = query.labels;

  const WallInterval trusted = trusted_span(all);
  const WallInterval expected = trusted.overlaps(span) ? trusted.clipped_to(span) : span;
  std::vector<CountedHost> hosts;
  for (CountedHost& host : census.hosts) {
    judge_host(host, span, expected, trusted.end, census.has_segments);
    const size_t others = std::erase_if(
        host.segments, [&query](const SegmentRow& row) { return !query.labels.allows(row.labels); });
    if (host.segments.empty() && others != 0) host.state = HostState::missing;
    if (!host.segments.empty()) {
      host.labels = host.segments.back().labels;
      host.recorded = covered_time(host.segments, span);
    }
    // A host that has never been read, or not wholly, may have the labels too.
    const bool may_have_them = !host.problem.empty() || (host.span().empty() && host.labels.empty());
    if (!host.segments.empty() || may_have_them || (others == 0 && query.labels.allows(host.labels)))
      hosts.push_back(std::move(host));
  }
  add_unheard_hosts(all, query, hosts);
  census.hosts = std::move(hosts);
  return census;
}

void need_segments(const Census& census) {
  if (!census.has_segments)
    throw Refusal(Remedy::select_fewer_hosts,
                  "the selection has more than {} hours of all its hosts together",
                  format_count(kMostHostHours));
}

}  // namespace corescope
