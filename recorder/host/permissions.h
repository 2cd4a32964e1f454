#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "recorder/host/host_paths.h"

namespace corescope {

/// What decides whether this process may sample.
struct Permissions {
  std::optional<int> paranoid;  ///< Empty if the kernel has no perf events.
  uint64_t capabilities = 0;    ///< The effective set.

  bool has(unsigned capability) const { return (capabilities >> capability & 1U) != 0; }
};

Permissions read_permissions(const HostPaths& paths);

/// Why perf_event_open said no, and what to do about it.
std::string explain_refusal(const Permissions& permissions, bool whole_machine);

}  // namespace corescope
