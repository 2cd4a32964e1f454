// When a track ran, from its cells.
#pragma once

#include "analysis/timeline/timeline.h"

namespace corescope {

/// Numbers the threads of a timeline.
class ThreadRoll {
 public:
  explicit ThreadRoll(std::vector<NamedThread>& threads) : threads_(threads) {}

  uint32_t place_of(const NamedThread& thread);
  /// For a trace, which knows only a thread's number and name.
  uint32_t place_of(Pid tid, const std::string& comm);

 private:
  std::vector<NamedThread>& threads_;
  absl::flat_hash_map<TrackId, uint32_t> places_;
  absl::flat_hash_map<Pid, uint32_t> places_by_tid_;
};

/// A column is judged by up to so many of its stacks. Five keep a function that has 90% of the time in 99 of
/// 100 columns.
inline constexpr size_t kMostPicks = 5;

struct StackPicks {
  const Segment* segment = nullptr;
  std::vector<StackId> stacks;
};

/// One tick, or one column.
struct PickedRun {
  TrackRun run;
  StackPicks picks;
};

struct TrackTicks {
  std::vector<PickedRun> runs;
  std::vector<TrackMove> moves;
};

/// `timeline` gives the span and the columns.
TrackTicks ticks_of_track(std::span<const PlacedTile> tiles, std::span<const TrackId> owners,
                          const Timeline& timeline, ThreadRoll& roll);

/// With those joined that touch and are alike.
std::vector<TrackRun> joined_runs(std::span<const PickedRun> runs);

}  // namespace corescope
