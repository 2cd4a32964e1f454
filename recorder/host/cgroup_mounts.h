// Finds the host's cgroups, also from inside a container that was given only its own.
#pragma once

#include <string_view>

#include "recorder/host/host_paths.h"

namespace corescope {

/// Where a controller's files are.
struct Hierarchy {
  std::string root;  ///< Empty if it is not mounted.
  bool is_v2 = false;
};

/// That of v1 if the controller is there, and otherwise that of v2, as also for no controller. A mount of the
/// whole hierarchy comes before one of a part, even if only process 1 has it.
Hierarchy hierarchy_of(const HostPaths& paths, std::string_view controller = {});

/// The host's path of the cgroup that /proc shows to this process as "/". Empty outside a cgroup namespace,
/// and if it cannot be found.
std::string cgroup_namespace_root(const HostPaths& paths);

/// The host's path for one that /proc shows in a namespace with that root, such as "/../../other".
std::string outside_namespace(const std::string& root, std::string path);

}  // namespace corescope
