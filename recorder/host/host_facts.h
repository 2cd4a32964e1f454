#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/model/ids.h"
#include "formats/model/time.h"
#include "recorder/host/host_paths.h"

namespace corescope {

/// The facts that every segment carries. Those that cannot be read are left out.
std::map<std::string, std::string> read_host_facts(const HostPaths& paths);

std::vector<CpuId> online_cpus(const HostPaths& paths);
std::vector<CpuId> present_cpus(const HostPaths& paths);

/// The clock that the kernel stamps samples with: CLOCK_MONOTONIC outside any time namespace.
MonoTime sample_clock_now();

ClockPair read_clocks();

}  // namespace corescope
