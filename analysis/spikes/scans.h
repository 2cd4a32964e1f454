// The sources of spikes. None ranks them, nor knows of the time around its own stretch.
#pragma once

#include "analysis/spikes/programs.h"
#include "analysis/spikes/spikes.h"

namespace corescope {

/// A core is saturated from this share on, and a machine quiet up to that one.
inline constexpr double kSaturatedShare = 0.75;
inline constexpr double kQuietShare = 0.3;

/// A sample or a wait.
struct Sighting {
  BusyTick task{};
  float weight = 1;  ///< In slots.
  SampleKind kind = SampleKind::idle;
  CpuId cpu{};
};

/// A spike whose thread and function are still to be found.
struct Suspect {
  Spike spike;
  SlotRange slots;
  std::vector<Sighting> seen;  ///< All of one program, once `program` is set.
  uint32_t program = 0;
  std::vector<const SeenWait*> waits;  ///< Only of a quiet one.
};

Sighting sighting_at(const TickTable& table, size_t row, size_t slot);
/// Sets the spike's CPUs from `seen`.
void place_on_cpus(const Roster& roster, Suspect& suspect);
/// The shortest spike, in slots.
size_t fewest_slots(const TickTable& table);

/// Of single cores, and of threads that hop between them.
std::vector<Suspect> scan_cores(const Roster& roster);

/// Adds the swells of each program's load and of its rare code. Where one is the same event as some spikes of
/// cores, only the better description of it stays.
void scan_programs(const Roster& roster, std::vector<Suspect>& suspects);

/// Adds the times in which a service stopped, or waited where it does not usually wait.
void scan_quiet(const Roster& roster, std::vector<Suspect>& suspects);

/// Adds the times in which a busy service had no samples, unless its waits have told of them.
void scan_silences(const Roster& roster, std::vector<Suspect>& suspects);

/// All of the above, each with its thread and function.
std::vector<Spike> scan_stretch(const Inquiry& inquiry, const Query& query, const SampledStretch& stretch,
                                StretchMemory& memory, const TrackTap& tap);

/// To the nearest reading, where there are counters and no samples.
std::vector<Spike> scan_counters(const Inquiry& inquiry, WallInterval span);

}  // namespace corescope
