// What threads or CPUs did, in the order of time and at the detail that a screen can show.
#pragma once

#include "analysis/timeline/timeline_waits.h"
#include "analysis/timeline/track_cells.h"
#include "analysis/views/folding.h"

namespace corescope {

/// A time in which a track ran.
struct TrackRun {
  WallInterval span;
  uint32_t thread = 0;  ///< In the timeline's threads. Of several, the one that ran most.
  CpuId cpu{};
  /// For drawing: the part of the span in which it ran, in eighths and at least one. It is below 1 only where
  /// a column holds several ticks.
  float share = 1;
  bool is_exact = false;  ///< Its ends were traced. Otherwise they are right to a tick or a column.
  Nanos time{};           ///< That its ticks stand for; 0 if their event has no period.
};

enum class PauseKind : uint8_t {
  waiting,
  runnable,
  // These are holes: nothing is known of the time.
  no_ticks,
  lost,
  not_recorded,
};

/// A time in which a track is known not to have run, or is not known at all.
struct TrackPause {
  WallInterval span;
  PauseKind kind = PauseKind::waiting;
  WaitReason reason = WaitReason::unknown;
  WaitVerdict verdict = WaitVerdict::usual;
  bool is_open = false;  ///< It had not ended by the end of its span.
  /// In the timeline's threads. The first is only of a pause in a CPU's queue. The second may have pid 0,
  /// which is an interrupt or a timer.
  std::optional<uint32_t> thread, waker;
  /// Names from the root. Only a track with frames has them.
  std::vector<uint32_t> stack, wakers_stack;

  bool is_hole() const { return kind >= PauseKind::no_ticks; }
};

/// A call that lasts while the stacks of its track keep it and all its callers.
struct TrackFrame {
  WallInterval span;
  uint32_t name = 0;
  uint32_t depth = 0;
};

enum class BreakKind : uint8_t {
  waiting,  ///< Also for a CPU.
  hole,     ///< Ticks were missed, or it was not seen for long.
  unseen,   ///< Its CPU had a few ticks of others, and no wait was kept.
};

/// A time in which the outermost `depth` frames go on, though their thread was not seen to run.
struct FrameBreak {
  WallInterval span;
  uint32_t depth = 0;
  BreakKind kind = BreakKind::unseen;
};

struct TrackMove {
  WallTime time;
  CpuId from{}, to{};
};

/// Each list is in the order of its starts. A frame comes after its caller.
struct TimelineTrack {
  std::vector<TrackRun> runs;
  std::vector<TrackPause> pauses;
  /// Those of a CPU start with the name of the process.
  std::vector<TrackFrame> frames;
  std::vector<FrameBreak> breaks;
  std::vector<TrackMove> moves;  ///< Only where single ticks were read, and at most one in a column.
};

struct TrackWish {
  /// A track of several, as of a folded process, has only runs and holes.
  std::vector<TrackId> owners;
  bool with_frames = false;

  bool operator==(const TrackWish&) const = default;
};

struct TimelineRequest {
  /// Its time and its event count. What its patterns leave out has no frames, and on a CPU nor has a thread
  /// that it leaves out.
  Query query;
  TrackOwners owners = TrackOwners::threads;
  size_t columns = 400;  ///< The most that the time is cut into.
  std::vector<TrackWish> tracks;
  Folding folding;
  /// From `read_timeline_waits`. With none, tracks show only what ran.
  std::shared_ptr<const TimelineWaits> waits;

  bool operator==(const TimelineRequest&) const = default;
};

struct Timeline {
  WallInterval span;  ///< The request's, in whole columns.
  Nanos column{};
  /// Each tick is there by itself. Otherwise a column has the frames that most of its ticks share.
  bool has_single_ticks = false;
  std::vector<TimelineTrack> tracks;  ///< One for each wish.
  std::vector<FlameName> names;
  /// The first `active` ran or waited in about that time, and the busiest come first. The others are only
  /// named by a track.
  std::vector<NamedThread> threads;
  size_t active = 0;
};

/// The length of a column, if `span` may have so many.
Nanos timeline_column(WallInterval span, size_t columns);

/// Its time follows the wished tracks and the columns, once `cache` has the cells of that time.
Timeline build_timeline(const Inquiry& inquiry, const TimelineRequest& request, CellCache& cache);

}  // namespace corescope
