#pragma once

#include <functional>

#include "recorder/tracing/interval_builder.h"
#include "recorder/tracing/tracepoint.h"

namespace corescope {

/// A tracepoint to open, and what its records mean.
struct Probe {
  Tracepoint point;
  std::vector<CpuId> cpus;  ///< All if empty.
  std::string filter;       ///< In the kernel's language.
  std::function<void(const Tracepoint&, std::string_view record, TraceEvent& out)> decode;
};

/// Each throws if a tracepoint is missing.
std::vector<Probe> scheduler_probes(const HostPaths& paths, const std::vector<CpuId>& cpus);
std::vector<Probe> interrupt_probes(const HostPaths& paths, const std::vector<CpuId>& cpus);
std::vector<Probe> disk_probes(const HostPaths& paths);

}  // namespace corescope
