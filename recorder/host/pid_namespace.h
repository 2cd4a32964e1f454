#pragma once

#include "recorder/host/host_paths.h"

namespace corescope {

/// True if this process is in another pid namespace than the host's. The kernel then reports every task
/// outside it as pid 0, with no name and no mappings.
bool is_in_pid_namespace(const HostPaths& paths);

/// False if /proc was mounted for an outer pid namespace, so that its numbers are not those of our samples.
bool proc_has_our_pids();

}  // namespace corescope
