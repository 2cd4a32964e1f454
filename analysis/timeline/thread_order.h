// Which threads matter most, and how they are grouped.
#pragma once

#include "analysis/explain/cause.h"
#include "analysis/timeline/track_cells.h"

namespace corescope {

/// In an incident of waiting, the thread that is `stuck` did no wrong, and waited for the `blocker`. A
/// `waker` has only ended some wait.
enum class IncidentPart : uint8_t { cause, stuck, blocker, held_up, waker };
inline constexpr std::array<std::string_view, 5> kIncidentPartNames = {"cause", "stuck", "blocker", "held up",
                                                                       "waker"};

struct CastMember {
  NamedThread thread;
  IncidentPart part = IncidentPart::cause;
};

/// The few threads that tell an incident: its own, the one that it waited for, and those that it held up.
std::vector<CastMember> cast_of(const Cause& cause);

struct ProcessThreads {
  std::vector<NamedThread> threads;  ///< Never empty.
};

/// The processes of one cgroup.
struct ContainerThreads {
  std::vector<ProcessThreads> processes;  ///< Never empty.
};

/// Each container and process takes the place of its first thread. A thread that comes twice is kept once.
std::vector<ContainerThreads> grouped(std::span<const NamedThread* const> threads);

}  // namespace corescope
