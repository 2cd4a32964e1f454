#pragma once

#include <fmt/format.h>

#include <cmath>

#include "analysis/explain/findings.h"
#include "analysis/explain/scene.h"
#include "analysis/recording/labels.h"

namespace corescope {

// Of the core in focus.
Finding check_saturated_core(const Scene& scene);
Finding check_frequency(const Scene& scene);
Finding check_cache(const Scene& scene);

// Of all that is selected.
Finding check_stolen_core(const Scene& scene);
Finding check_interrupts(const Scene& scene);
Finding check_numa(const Scene& scene);
Finding check_throttling(const Scene& scene);
Finding check_steal(const Scene& scene);
Finding check_io(const Scene& scene);
Finding check_sync_writes(const Scene& scene);
Finding check_dying_cgroups(const Scene& scene);

inline std::string percent_text(double share) { return fmt::format("{:.0f}%", share * 100); }
/// " (usually 3%)", or nothing.
inline std::string usually(std::optional<double> share) {
  return share ? fmt::format(" (usually {})", percent_text(*share)) : "";
}

inline double part_of(uint64_t part, double whole) {
  return whole > 0 ? static_cast<double>(part) / whole : 0;
}

/// Ends a finding's sentence with why something is unknown. `joint` is such as "; " or ", and ".
inline void end_with(Note& summary, std::string_view joint, const Note& end) {
  summary = {fmt::format("{}{}{}", summary.text, joint, end.text), end.remedy, end.subject};
}

/// "ffmpeg (812)", or "ffmpeg (812) of pod media/encoder-0 container main".
inline std::string task_text(const std::string& name, Pid id, const Workload& workload) {
  return (id > 0 ? fmt::format("{} ({})", name, id) : name) + of_container(workload);
}

}  // namespace corescope
