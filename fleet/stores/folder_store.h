// A fleet that is a folder with a recording for each host.
#pragma once

#include <map>

#include "fleet/stores/store.h"

namespace corescope {

/// It holds no segment, and some folder in it does.
bool is_fleet_folder(const std::string& path);

/// The names of the folders in it, ascending.
std::vector<std::string> hosts_in_folder(const std::string& fleet);
/// The host's folder, or the only one in that which has segments: rsync often adds a level.
std::string recording_of_host(const std::string& fleet, const std::string& host);

/// Takes the number of hosts that have been read, and of all that are to be.
using HostProgress = std::function<void(size_t, size_t)>;

std::unique_ptr<FleetStore> open_folder_store(std::string path, HostProgress progress, std::stop_token stop);

}  // namespace corescope
