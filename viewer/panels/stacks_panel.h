#pragma once

#include "viewer/panels/call_tree_view.h"
#include "viewer/panels/flame_view.h"
#include "viewer/panels/functions_view.h"
#include "viewer/panels/timeline_view.h"

namespace corescope {

/// The stacks of the selection, in the form that the user's tab says, and the buttons of the replay.
class StacksPanel {
 public:
  void draw(Document& document, Desktop& desktop, Rect rect);
  /// The graph of that tab is.
  bool is_zoomed(Tab tab) const;
  TimelineView& timeline() { return timeline_; }

 private:
  /// Each draws into `plot`, and says what it shows in `line`.
  void draw_flame(Document& document, Rect plot, Rect line);
  void draw_bottom_up(Document& document, Rect plot, Rect line);
  void draw_difference(Document& document, Desktop& desktop, Rect plot, Rect line);

  FlameView flame_;
  FlameView bottom_up_;
  FlameView difference_;
  TimelineView timeline_;
  CallTreeView tree_;
  FunctionsView functions_;
};

}  // namespace corescope
