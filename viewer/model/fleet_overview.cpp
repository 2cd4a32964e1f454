#include "viewer/model/fleet_overview.h"

#include <absl/cleanup/cleanup.h>

#include "answers/fleet/fleet_incident.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

constexpr size_t kListedFleetSpikes = 5000;

FleetOverview read_fleet(const std::string& path, const SelectionText& text, const HostProgress& progress,
                         const std::stop_token& stop) {
  FleetScope scope(path, text, shell_wording(), progress, stop);
  WallInterval& span = scope.query.filter.span;
  WallInterval view =
      trusted_span(scope.hosts).overlaps(span) ? trusted_span(scope.hosts).clipped_to(span) : span;
  if (!text.at.empty()) {
    view = span_of_all(scope.hosts).clipped_to({span.start - 1min, span.end + 1min});
    span = span_of_all(scope.hosts).clipped_to({span.start - 30min, span.end + 30min});
  }
  FleetOverview fleet{path, text, answer_hosts(scope)};
  fleet.first_view = view;
  fleet.spikes = find_fleet_spikes(*scope.store, fleet.hosts.census.slice, scope.query, kListedFleetSpikes);
  const std::vector<CountedHost>& hosts = fleet.hosts.census.hosts;
  fleet.marked.resize(hosts.size());
  for (size_t place = 0; place < fleet.spikes.spikes.size(); ++place) {
    const FleetSpike& spike = fleet.spikes.spikes[place];
    const auto host = std::ranges::lower_bound(hosts, spike.host, {}, &HostRow::host);
    if (host != hosts.end() && host->host == spike.host &&
        (spike.is_notable() || scope.query.chooses_spikes()))
      fleet.marked[static_cast<size_t>(host - hosts.begin())].push_back(place);
  }
  return fleet;
}

}  // namespace

const SpikingStack* FleetOverview::stack_of(const SpikeRow& spike) const {
  const auto found = std::ranges::find(spikes.stacks, spike.stack, &SpikingStack::stack);
  return found == spikes.stacks.end() ? nullptr : &*found;
}

std::vector<size_t> FleetOverview::lanes(std::string_view search, bool is_by_name) const {
  const std::vector<CountedHost>& all = hosts.census.hosts;
  const auto holds_it = [search](const std::string& text) { return text.find(search) != std::string::npos; };
  std::vector<size_t> places;
  for (size_t place = 0; place < all.size(); ++place) {
    if (holds_it(all[place].host) || std::ranges::any_of(all[place].labels, holds_it) ||
        kHostStateNames[index_of(all[place].state)] == search)
      places.push_back(place);
  }
  if (!is_by_name)
    std::ranges::stable_sort(places, {}, [&](size_t place) {
      return std::pair(marked[place].empty() ? SIZE_MAX : marked[place].front(), all[place].state);
    });
  return places;
}

SelectionText FleetOverview::selection_of(const HostSpike& spike) const {
  SelectionText selection = selection_of_spike(text, spike);
  const Spike whole = spike.spike();
  const Query query = query_of(whole, {});
  selection.cpu.clear();
  if (!query.cpus.empty()) selection.cpu = {format_cpu_list(query.cpus)};
  if (whole.pattern == SpikePattern::quiet && !spike.process.empty()) selection.comm = {spike.process};
  if (whole.pattern == SpikePattern::quiet && spike.whole_stack != 0) {
    selection.state = {"waiting"};
    // The idle threads of its process would outweigh one that is stuck.
    if (spike.threads == 1 && spike.tid > 0) selection.tid = {std::to_string(spike.tid)};
  }
  return selection;
}

SelectionText FleetOverview::selection_of(size_t host, const Hottest& cell) const {
  SelectionText selection = text;
  selection.host = {hosts.census.hosts[host].host};
  selection.label = selection.stack = selection.from = selection.to = {};
  selection.at = {exact_spelling(cell.time)};
  selection.cpu = {format_cpu_list({&cell.cpu, 1})};
  if (cell.state != CellState::measured || cell.cpu == kUnknownCpu) selection.cpu.clear();
  return selection;
}

std::unique_ptr<FleetOpening> start_opening_fleet(const std::string& path, const SelectionText& text,
                                                  const std::function<void()>& wake) {
  if (is_database_address(path)) Database::check_address(path);
  const auto open = [=](const ChoreReport& report) {
    // A chore is given up through its reports, and a server may keep this one waiting between two.
    std::stop_source stop;
    std::atomic<size_t> done = 0;
    std::atomic<size_t> total = 0;
    const auto count = [&](size_t hosts, size_t all) {
      done = hosts;
      total = all;
    };
    auto reading =
        std::async(std::launch::async, [&] { return read_fleet(path, text, count, stop.get_token()); });
    const absl::Cleanup give_up = [&stop] { stop.request_stop(); };
    while (reading.wait_for(50ms) != std::future_status::ready) report(done, total);
    return reading.get();
  };
  return std::make_unique<FleetOpening>(path, open, wake);
}

}  // namespace corescope
