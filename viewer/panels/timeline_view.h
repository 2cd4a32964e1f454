#pragma once

#include "viewer/panels/desktop.h"
#include "viewer/panels/frame_menu.h"
#include "viewer/panels/track_painting.h"

namespace corescope {

/// A track for each thread or CPU, on the time axis of the lanes.
class TimelineView {
 public:
  /// `line` is for its buttons and its legend.
  void draw(Document& document, Rect plot, Rect line);

  /// The next drawing is also kept as an SVG picture, which `take_copy` gives once.
  void copy_next_drawing() { wants_copy_ = true; }
  std::string take_copy() { return std::exchange(copy_, {}); }

 private:
  /// What a menu was opened on.
  struct MenuSubject {
    TrackRow row;
    std::optional<ClickedFrame> frame;
    std::optional<NamedThread> waker;
    WallInterval span;
    int deepest = 0;
  };

  TrackScene scene_of(Document& document, const Timeline& timeline, const TrackPlot& plot);
  void open_menu(const TrackScene& scene, const TrackHit& hit);
  void draw_menu(Document& document);
  void follow_mouse_on_names(Document& document, const TrackScene& scene);
  void follow_mouse_on_tracks(Document& document, const TrackScene& scene);

  /// What the next two were made for.
  std::tuple<std::shared_ptr<const Timeline>, std::string, std::vector<std::string>> searched_;
  FlameSearch search_;
  /// The names that tracks keep in sight: those of the search, or else the cause's function.
  std::vector<bool> wanted_;
  std::optional<RowKey> resizing_;
  MenuSubject menu_;
  bool wants_copy_ = false;
  std::string copy_;
};

}  // namespace corescope
