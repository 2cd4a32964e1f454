// Draws the rows of the timeline, and tells what lies under the pointer.
#pragma once

#include "viewer/model/document.h"
#include "viewer/model/flame_layout.h"
#include "viewer/panels/drawing.h"

namespace corescope {

inline constexpr Colour kWaitingColour = rgb(0x8791a6);

/// The rows as they lie on the screen.
struct TrackPlot {
  Rect names;
  Rect rect;
  TimeScale scale;
  float line = 1;
  double scroll = 0;    ///< In whole lines.
  int fixed_lines = 0;  ///< Those of the pinned rows, under which the others scroll.

  float x_of(WallTime time) const { return rect.left + static_cast<float>(scale.pixel_of(time)); }
  float y_of(int top) const { return rect.top + static_cast<float>(std::round((top - scroll) * line)); }
  double line_at(float y) const { return scroll + ((y - rect.top) / line); }
  /// One line high, and at least a pixel wide.
  Rect box_of(WallInterval span, int top) const;
};

/// A row in sight.
struct ShownRow {
  TrackRow row;                          ///< A pinned one has moved down by the scroll.
  const TimelineTrack* track = nullptr;  ///< Null while it is being read, and for a heading.
  uint32_t first_depth = 0;
  bool is_fixed = false;

  /// The line of a frame; empty if it is not among those shown.
  std::optional<int> line_of(const TrackFrame& frame) const;
};

struct TrackScene {
  const Document& document;
  const Timeline& timeline;
  const FlameSearch& search;
  TrackPlot plot;
  std::vector<ShownRow> rows;

  const ShownRow* row_at(float y) const;
  /// The part of `column` in which that row may draw.
  Rect room_of(const ShownRow& shown, Rect column) const;
};

/// What the pointer is on. At most one of the last four is set.
struct TrackHit {
  const ShownRow* shown = nullptr;
  Rect box;
  WallInterval span;
  bool is_on_waker = false;  ///< It is on the dot at the end of `pause`.
  const TrackFrame* frame = nullptr;
  const TrackRun* run = nullptr;
  const TrackPause* pause = nullptr;
  const TrackMove* move = nullptr;
};

void paint_track_names(const TrackScene& scene);
void paint_tracks(const TrackScene& scene);
/// A dot at the end of each wait that a thread ended, and an arrow for those that stand out.
void paint_wakeups(const TrackScene& scene);
/// From the waker's row to the end of the wait. It ends short if that row is out of sight.
void paint_wakeup(const TrackScene& scene, const ShownRow& waiter, const TrackPause& wait);

TrackHit hit_in(const TrackScene& scene, ImVec2 point);

/// True if a thread ended it, and so has a track to go to.
bool has_waking_thread(const Timeline& timeline, const TrackPause& pause);

}  // namespace corescope
