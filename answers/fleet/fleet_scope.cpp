#include "answers/fleet/fleet_scope.h"

#include <fmt/ranges.h>

#include "fleet/database/database_store.h"
#include "formats/model/stack_key.h"
#include "formats/text/printable.h"

namespace corescope {
namespace {

/// With no time given, more of one host than this is not fetched whole: its digests tell where to look.
constexpr Nanos kLongestFetchedUnasked = 6h;

std::vector<std::string> host_patterns(const SelectionText& text) {
  std::vector<std::string> patterns = split_lists(text.host);
  std::erase(patterns, "");
  return patterns;
}

/// All of the fleet's time, or as much of its end as a question may cover.
WallInterval usual_span(std::span<const HostRow> hosts, const FleetQuery& query) {
  std::vector<HostRow> chosen;
  std::ranges::copy_if(hosts, std::back_inserter(chosen),
                       [&query](const HostRow& host) { return matches_host(query.hosts, host.host); });
  WallInterval span = span_of_all(hosts);
  // The question about a stack is since when it has spiked, and its answer needs no list of segments.
  if (query.stack) return span;
  for (const Nanos length : {24h, 1h}) {
    if (host_hours_in(chosen, span) > kMostHostHours) span.start = trusted_span(hosts).end - length;
  }
  return span;
}

}  // namespace

bool is_fleet(const std::string& path) { return is_database_address(path) || is_fleet_folder(path); }

DatabaseAccess database_access_for(const SelectionText& text) {
  return {single(text.credentials, "--credentials").value_or(""),
          single(text.ca_file, "--ca-file").value_or("")};
}

std::unique_ptr<FleetStore> open_fleet_store(const std::string& path, const SelectionText& text,
                                             HostProgress progress, const std::stop_token& stop) {
  if (is_database_address(path))
    return open_database_store(std::make_unique<Database>(path, database_access_for(text), stop));
  return open_folder_store(path, std::move(progress), stop);
}

std::optional<std::string> lone_host_of(const SelectionText& text) {
  const std::vector<std::string> patterns = host_patterns(text);
  return patterns.size() == 1 && patterns[0].find('*') == std::string::npos ? std::optional(patterns[0])
                                                                            : std::nullopt;
}

bool is_about_many_hosts(const std::string& path, const SelectionText& text) {
  if (!is_fleet(path)) return false;
  const std::optional<std::string> host = lone_host_of(text);
  if (!host || !text.label.empty() || !text.stack.empty()) return true;
  return is_database_address(path) && !text.names_a_time() &&
         span_of_all(open_fleet_store(path, text)->hosts({&*host, 1})).length() > kLongestFetchedUnasked;
}

FleetScope::FleetScope(std::string path, SelectionText text, const Wording& words, HostProgress progress,
                       std::stop_token stop)
    : path(std::move(path)),
      text(std::move(text)),
      words(words),
      stop(std::move(stop)),
      store(open_fleet_store(this->path, this->text, std::move(progress), this->stop)),
      hosts(store->hosts({})) {
  if (span_of_all(hosts).empty()) {
    const auto troubled =
        std::ranges::find_if(hosts, [](const HostRow& host) { return !host.problem.empty(); });
    throw Error("{} has no time of any host{}", printable(this->path),
                troubled == hosts.end() ? "" : ": " + troubled->problem);
  }
  if (this->text.tz == SelectionText::Values{"host"})
    throw UsageError("{} cannot be 'host' for many hosts; give a name such as Europe/Paris",
                     words.parameter("tz"));
  style = style_in_zone(this->text, "", words);
  query = resolve(this->text);
}

FleetQuery FleetScope::resolve(const SelectionText& other) const {
  FleetQuery result{resolve_filters(other, words), host_patterns(other)};
  if (result.hosts.empty() && !other.host.empty())
    throw UsageError("{} needs a name", words.parameter("host"));
  result.filter.event = single(other.event, words.parameter("event")).value_or("");
  std::vector<std::string> labels;
  for (const std::string& label : other.label) labels.push_back(parse_label(label, words.parameter("label")));
  result.labels = LabelChoice::of(labels);
  if (const auto key = single(other.stack, words.parameter("stack"))) {
    result.stack = parse_key(*key);
    if (!result.stack)
      throw UsageError("{} cannot be '{}'; give the 16 digits of a spike's stack key, or a function to {}",
                       words.parameter("stack"), printable(*key), words.parameter("match"));
  }
  const WallInterval all = span_of_all(hosts);
  result.filter.span = other.names_a_time()
                           ? spelled_span(other, {trusted_span(hosts), style}, all, words).clipped_to(all)
                           : usual_span(hosts, result);
  if (result.filter.span.empty())
    throw Error("no host has anything of that time; choose one from {}", style.range(all, 0));
  return result;
}

Census FleetScope::census_of(const FleetQuery& asked, bool with_heat) const {
  Census census = take_census(*store, hosts, asked, with_heat);
  const auto is_known = [this](const CountedHost& host) {
    return std::ranges::binary_search(hosts, host.host, {}, &HostRow::host);
  };
  if (std::ranges::any_of(census.hosts, is_known)) return census;
  if (!asked.without_hosts.empty() || !asked.labels.unwanted.empty())
    throw Refusal(Remedy::list_hosts, "{} has no other hosts to compare with", printable(path));
  std::vector<std::string> wanted;
  if (!asked.hosts.empty()) wanted.push_back(fmt::format("the name {}", fmt::join(asked.hosts, " or ")));
  for (const auto& labels : asked.labels.wanted)
    wanted.push_back(fmt::format("the label {}", fmt::join(labels, " or ")));
  throw Refusal(Remedy::list_hosts, "no host of {} has {}", printable(path),
                printable(fmt::to_string(fmt::join(wanted, " and "))));
}

}  // namespace corescope
