// Which spikes are worth a call, an alert, room on the disk and the top of a fleet's list.
#pragma once

#include "analysis/explain/cause.h"

namespace corescope {

/// A spike is held against this much of the past, which is enough to have seen an hourly job twice.
inline constexpr Nanos kNotableHistory = 2h + 10min;
/// With less of a recording than this, everything in it would be unusual.
inline constexpr Nanos kLeastHistory = 10s;

bool has_enough_history(const Recording& recording, WallInterval span);

inline bool is_brief(const Spike& spike) { return spike.span.length() < 500ms; }

inline bool begin_together(WallInterval one, WallInterval other) {
  return std::chrono::abs(one.start - other.start) <= 300ms;
}

/// One call of the hook, with all that it started.
struct HookRun {
  WallInterval span;
  std::vector<Pid> pids;
  std::string cgroup;  ///< The end of its path, as far as a container shows it. Empty if unknown.
};

/// Of the recorder, its follower or a hook; or a wait for the CPU that one of those had.
bool is_own_work(const Spike& spike, std::span<const HookRun> hooks);

/// The notable incidents among ranked spikes, in that order. Spikes that go on all end with the recording, so
/// those that merely overlap are incidents of their own here, unless they began together.
std::vector<Cause> notable_incidents(std::span<const Spike> spikes, std::span<const HookRun> hooks);

}  // namespace corescope
