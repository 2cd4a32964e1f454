#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/http/http_server.h"
#include "formats/model/ids.h"
#include "formats/model/time.h"

namespace corescope {

struct HookOptions {
  std::string program;  ///< An absolute path.
  Nanos timeout = 30s;
  /// So many calls may come at once, and after that one in each `interval`.
  size_t burst = 3;
  Nanos interval = 1min;
};

struct FollowerOptions {
  std::string folder;
  std::vector<CpuId> run_on;  ///< Any if empty.
  bool keeps_spikes = true;
  std::optional<ListenAddress> metrics;
  std::optional<HookOptions> hook;

  /// Otherwise only sealed segments are read.
  bool is_live() const { return metrics || hook; }
};

}  // namespace corescope
