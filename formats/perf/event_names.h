#pragma once

#include <span>
#include <string>
#include <string_view>

namespace corescope {

/// On a processor with several kinds of core, perf opens and names an event once for each kind.
struct HybridEventName {
  std::string event;      ///< As on any other processor: "cycles:P" for "cpu_atom/cycles/P".
  std::string core_kind;  ///< "cpu_atom"; empty if the name has none.
};

HybridEventName split_event_name(std::string_view name);

/// What a user means by `given` among a recording's events, which may have been stored under either spelling.
std::string event_meant_by(const std::string& given, std::span<const std::string> stored);

/// Whether the event counts a core's clock for as long as the core runs.
bool counts_cycles(std::string_view event);

}  // namespace corescope
