// What all questions about many hosts start from.
#pragma once

#include "answers/answer.h"
#include "fleet/database/database.h"
#include "fleet/questions/census.h"
#include "fleet/stores/folder_store.h"

namespace corescope {

/// A database's address, or a folder of recordings.
bool is_fleet(const std::string& path);

DatabaseAccess database_access_for(const SelectionText& text);
std::unique_ptr<FleetStore> open_fleet_store(const std::string& path, const SelectionText& text,
                                             HostProgress progress = {}, const std::stop_token& stop = {});

/// The host, if the selection names just one.
std::optional<std::string> lone_host_of(const SelectionText& text);

/// False if `path` is no fleet, or the question is to be put to the segments of one host.
bool is_about_many_hosts(const std::string& path, const SelectionText& text);

/// A selection in a fleet, and the words of whoever asks about it.
struct FleetScope {
  /// Throws if the fleet cannot be read, or has none of the selected hosts or time.
  FleetScope(std::string path, SelectionText text, const Wording& words, HostProgress progress = {},
             std::stop_token stop = {});

  /// Another selection in the same fleet.
  FleetQuery resolve(const SelectionText& other) const;
  /// Throws if it has no host.
  Census census_of(const FleetQuery& asked, bool with_heat = false) const;

  std::string path;
  SelectionText text;
  const Wording& words;
  std::stop_token stop;
  std::unique_ptr<FleetStore> store;
  std::vector<HostRow> hosts;
  TimeStyle style;
  FleetQuery query;
};

}  // namespace corescope
