#pragma once

#include <map>
#include <string>
#include <string_view>

namespace corescope {

/// What people call the owner of a cgroup. Each name is printable, and empty if it is unknown or there is
/// none. An id is no name.
struct Workload {
  std::string pod, name_space, container, unit;

  auto operator<=>(const Workload&) const = default;
};

/// The names that a recorder found on its node, by the path of the cgroup. None has a unit, which the path
/// itself gives.
using StoredWorkloads = std::map<std::string, Workload, std::less<>>;

/// What the path of a cgroup says by itself.
struct CgroupIds {
  std::string pod_uid;       ///< As the kubelet writes it. That of a static pod is a hash with no dashes.
  std::string container_id;  ///< 64 hexadecimal digits.
  std::string lxc_name;
  /// The innermost service or scope, but not the scope that is the container, nor one around it.
  std::string unit;
  bool is_whole_pod = false;  ///< The path ends at the pod, so its counters cover all the pod's containers.
};

/// Knows the layouts of both cgroup drivers. A container may make cgroups of any name below its own, so of
/// several pods or containers the outermost counts.
CgroupIds ids_in_cgroup(std::string_view path);

/// The names that are stored for the cgroup at `path`, and those that the path gives.
Workload workload_of(std::string_view path, const StoredWorkloads& stored = {});

}  // namespace corescope
