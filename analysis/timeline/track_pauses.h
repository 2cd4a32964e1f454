// Why a track did not run: its waits, the holes of its CPUs, and what the scheduler's traces say.
#pragma once

#include <map>

#include "analysis/counters/traces.h"
#include "analysis/timeline/track_runs.h"

namespace corescope {

/// The times of which the samples say nothing, for each CPU.
class CpuHoles {
 public:
  /// Ask after reading the tiles, which is what finds damage.
  CpuHoles(const Inquiry& inquiry, std::span<const PlacedTile> tiles, const Timeline& timeline);

  std::vector<TrackPause> of_cpu(CpuId cpu) const;
  /// Those in which a thread vanished from its CPU, and came back on it.
  std::vector<TrackPause> between(std::span<const PickedRun> runs) const;

 private:
  std::map<CpuId, std::vector<TrackPause>> holes_;
  std::vector<TrackPause> unrecorded_;
};

/// A wait as a pause, and its last part in the CPU's queue as another. The first has no stacks yet.
void add_wait(const TimelineWait& wait, const TimelineWaits& waits, ThreadRoll& roll,
              std::vector<TrackPause>& pauses);

/// The scheduler's exact turns, where it was traced and the columns are fine enough to show them.
class TracedTurns {
 public:
  TracedTurns(const Inquiry& inquiry, const Timeline& timeline, TrackOwners owners);

  /// Replaces the runs that were made from ticks, and adds the times in the CPU's queue.
  void refine(TrackId owner, ThreadRoll& roll, TimelineTrack& track) const;

 private:
  TrackOwners owners_;
  Nanos column_;
  /// By the number of the CPU or the thread.
  std::map<uint32_t, std::vector<Trace>> traces_;
};

}  // namespace corescope
