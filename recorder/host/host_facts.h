#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/bytes/file.h"
#include "formats/model/ids.h"
#include "formats/model/time.h"
#include "recorder/host/host_paths.h"

namespace corescope {

/// The facts that every segment carries. Those that cannot be read are left out.
std::map<std::string, std::string> read_host_facts(const HostPaths& paths);

/// Keeps the kernel's list open, since finding it costs more than reading it.
class OnlineCpus {
 public:
  explicit OnlineCpus(const HostPaths& paths);
  std::vector<CpuId> read() const;

 private:
  File list_;
};
std::vector<CpuId> present_cpus(const HostPaths& paths);
/// Those that were booted with isolcpus or nohz_full.
std::vector<CpuId> isolated_cpus(const HostPaths& paths);

/// The clock that the kernel stamps samples with: CLOCK_MONOTONIC outside any time namespace.
MonoTime sample_clock_now();

ClockPair read_clocks();

}  // namespace corescope
