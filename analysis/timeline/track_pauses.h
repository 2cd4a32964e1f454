// Why a track did not run: its waits, the holes of its CPUs, and what the scheduler's traces say.
#pragma once

#include <map>
#include <set>

#include "analysis/counters/traces.h"
#include "analysis/timeline/track_runs.h"

namespace corescope {

/// The times of which the samples say nothing, for each CPU.
class CpuHoles {
 public:
  /// Ask after reading the tiles, which is what finds damage.
  CpuHoles(const Inquiry& inquiry, std::span<const PlacedTile> tiles, const Timeline& timeline);

  std::vector<TrackPause> of_cpu(CpuId cpu) const;
  /// A loss on any CPU may hide any thread. Missed ticks count only right after one of `runs`, on its CPU.
  std::vector<TrackPause> of_threads(std::span<const PickedRun> runs) const;

 private:
  std::map<CpuId, std::vector<TrackPause>> holes_;
  std::vector<TrackPause> unrecorded_;
  std::vector<TrackPause> of_any_cpu_;
};

/// A wait as a pause, and its last part in the CPU's queue as another. The first has no stacks yet.
void add_wait(const TimelineWait& wait, const TimelineWaits& waits, ThreadRoll& roll,
              std::vector<TrackPause>& pauses);

/// The scheduler's exact turns, where it was traced and the columns are fine enough to show them.
class TracedTurns {
 public:
  TracedTurns(const Inquiry& inquiry, const Timeline& timeline, TrackOwners owners);

  /// Replaces the runs that were made from ticks, and adds the times in the CPU's queue and the sleeps that
  /// no wait was kept of.
  void refine(TrackId owner, ThreadRoll& roll, TimelineTrack& track) const;

 private:
  TrackOwners owners_;
  Nanos column_;
  /// By the number of the CPU or the thread.
  std::map<uint32_t, std::vector<Trace>> traces_;
  std::set<CpuId> traced_cpus_;
};

}  // namespace corescope
