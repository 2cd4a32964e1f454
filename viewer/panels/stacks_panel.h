#pragma once

#include "viewer/panels/flame_view.h"
#include "viewer/panels/functions_view.h"
#include "viewer/panels/timeline_view.h"

namespace corescope {

/// The stacks of the selection, in the form that the user's tab says, and the buttons of the replay.
class StacksPanel {
 public:
  void draw(Document& document, Desktop& desktop, Rect rect);
  bool is_zoomed() const { return flame_.is_zoomed() || bottom_up_.is_zoomed() || difference_.is_zoomed(); }

 private:
  /// Each draws into `plot`, and says what it shows in `line`.
  void draw_flame(Document& document, Rect plot, Rect line);
  void draw_bottom_up(Document& document, Rect plot, Rect line);
  void draw_difference(Document& document, Desktop& desktop, Rect plot, Rect line);

  FlameView flame_;
  FlameView bottom_up_;
  FlameView difference_;
  TimelineView timeline_;
  FunctionsView functions_;
};

}  // namespace corescope
