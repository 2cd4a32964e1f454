#include "answers/selection/opening.h"

#include "analysis/import/import.h"
#include "analysis/sources/opening.h"
#include "answers/fleet/fleet_scope.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

Recording open_folder_host(const std::string& fleet, const std::string& host, const NoteSink& warn) {
  if (!std::ranges::binary_search(hosts_in_folder(fleet), host))
    throw Refusal(Remedy::list_hosts, "{} has no host {}", printable(fleet), printable(host));
  const std::string folder = recording_of_host(fleet, host);
  const std::vector<std::string> files = segments_in(folder);
  if (files.empty())
    throw Error("nothing is known of {}: {} has no segments that can be read", printable(host),
                printable(folder));
  return open_part({.path = folder, .host = host}, files, warn);
}

Recording open_database_host(const std::string& address, const std::string& host, const SelectionText& text,
                             Reach reach, const Wording& words, const NoteSink& warn,
                             const std::stop_token& stop) {
  const auto store = open_fleet_store(address, text, {}, stop);
  const std::vector<HostRow> rows = store->hosts({&host, 1});
  if (rows.empty()) throw Refusal(Remedy::list_hosts, "{} has no host {}", address, printable(host));
  const HostRow& row = rows.front();
  // The host's own zone is in its segments, so a few are fetched to learn it.
  const auto latest = text.tz == SelectionText::Values{"host"}
                          ? store->open_host(row, {row.last - 1ns, row.last}, {})
                          : std::nullopt;
  const TimeStyle style = style_in_zone(text, latest ? latest->latest_header().fact("time_zone") : "", words);
  const WallInterval span = spelled_span(text, {row.span(), style}, row.span(), words);
  auto recording =
      span.overlaps(row.span())
          ? store->open_host(row, {span.start - reach(row.cpus), span.end + reach(row.cpus)}, warn)
          : std::nullopt;
  if (!recording)
    throw Error("{} has nothing of {} in that time; it has times from {}", address, printable(host),
                style.range(row.span(), 0));
  if (row.clock_error != 0ns && warn)
    warn(fmt::format("the clock of {} was last seen {} {}, and these are its own times", printable(host),
                     format_duration(std::chrono::abs(row.clock_error)),
                     row.clock_error > 0ns ? "ahead" : "behind"));
  return std::move(*recording);
}

}  // namespace

Recording open_as_given(const std::string& path, const SelectionText& text, const ImportOptions& options,
                        const NoteSink& warn, Reach reach, const Wording& words,
                        const std::stop_token& stop) {
  if (is_fleet(path)) {
    // First, since an address that holds a password must not be shown.
    if (is_database_address(path)) Database::check_address(path);
    const std::optional<std::string> host = lone_host_of(text);
    if (!host || !text.label.empty() || !text.stack.empty())
      throw Refusal(Remedy::list_hosts,
                    "{} is a fleet, and this is a question for one host; give just its name to {}",
                    printable(path), words.parameter("host"));
    return is_database_address(path) ? open_database_host(path, *host, text, reach, words, warn, stop)
                                     : open_folder_host(path, *host, warn);
  }
  Recording recording = open_recording({path}, options, warn);
  for (const auto& [values, name] :
       {std::pair{&text.host, "host"}, {&text.label, "label"}, {&text.stack, "stack"}}) {
    if (!values->empty())
      throw UsageError("{} is for a fleet, and {} is one recording; give the folder above it",
                       words.parameter(name), printable(path));
  }
  if (!recording.is_imported() && (!options.kallsyms.empty() || !options.symfs.empty() || options.start_time))
    warn("--kallsyms, --symfs and --start-time are for perf's files, and change nothing in segments");
  return recording;
}

bool is_fetched_apart(const std::string& path, const SelectionText& base) {
  return is_database_address(path) && base.names_a_time();
}

}  // namespace corescope
