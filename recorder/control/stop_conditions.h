#pragma once

#include <optional>
#include <string>

#include "recorder/host/host_paths.h"

namespace corescope {

struct StopConditions {
  std::optional<double> max_load;      ///< The load average of the last minute.
  std::optional<double> max_pressure;  ///< "some avg10" of CPU, memory or I/O, in percent.
};

/// Throws if a condition is set that this host cannot report.
void check_stop_conditions(const StopConditions& conditions, const HostPaths& paths);

/// Why sampling should pause now, if it should. To resume, a value must fall a tenth below its limit.
std::optional<std::string> reason_to_pause(const StopConditions& conditions, const HostPaths& paths,
                                           bool paused);

}  // namespace corescope
