#pragma once

#include <optional>
#include <span>
#include <vector>

#include "formats/model/ids.h"
#include "formats/model/time.h"

// What gestures do to the view and the selection, with no window involved.

namespace corescope {

struct Selection {
  std::vector<CpuId> cpus;  ///< Ascending; all if empty.
  WallInterval span;
  /// Of a selection that was made among threads. They take the place of the filter's choice of threads.
  std::vector<Pid> tids;

  bool operator==(const Selection&) const = default;
};

/// The same length, moved inside `bounds`; all of `bounds` if it is longer.
WallInterval kept_within(WallInterval view, WallInterval bounds);

/// `anchor` stays where it is on the screen. A factor below 1 zooms in.
WallInterval zoomed(WallInterval view, WallTime anchor, double factor, WallInterval bounds,
                    Nanos closest = 100ms);
/// Where a view that glides towards `goal` is after `elapsed`. It gets there.
WallInterval eased(WallInterval shown, WallInterval goal, Nanos elapsed);

/// The view that shows `span` with some time around it, and with less if `view` is already about that close.
WallInterval view_around(WallInterval span, WallInterval view, WallInterval bounds);

WallInterval panned(WallInterval view, Nanos distance, WallInterval bounds);

/// The whole cells that a drag from one time to another touches, in either direction.
WallInterval dragged_cells(WallTime from, WallTime to, Nanos step);

/// The whole seconds that a subsecond heatmap shows: those of `view` if at most `seconds`, and otherwise
/// that many around `focus`.
WallInterval subsecond_window(WallInterval view, WallTime focus, int seconds);

/// Lane 0 is that of all CPUs, and lane N that of the Nth CPU.
struct LaneLayout {
  float combined_height = 0;  ///< With the space below it.
  float lane_height = 0;
  size_t cpus = 0;

  /// Makes the lanes as tall as fits in `height`, up to `tallest`.
  static LaneLayout fit(size_t cpus, float height, float tallest);

  float top_of(size_t lane) const {
    return lane == 0 ? 0 : combined_height + (static_cast<float>(lane - 1) * lane_height);
  }
  float height() const { return top_of(cpus + 1); }
  /// The nearest, for a point outside.
  size_t lane_at(float y) const;
};

/// The CPUs of the lanes from one to the other, ascending; none, meaning all, if lane 0 is among them.
std::vector<CpuId> cpus_of_lanes(std::span<const CpuId> cpus, size_t from, size_t to);

}  // namespace corescope
