#pragma once

#include "viewer/panels/flame_panel.h"
#include "viewer/panels/lanes_panel.h"
#include "viewer/panels/subsecond_panel.h"
#include "viewer/panels/toolbar.h"

namespace corescope {

/// All that the window shows: places the panels, and acts on the keys that move the view.
class MainScreen {
 public:
  MainScreen(Document& document, Desktop& desktop) : document_(document), desktop_(desktop) {}

  /// Between ImGui's NewFrame and Render.
  void draw();

 private:
  void apply_shortcuts();
  void draw_panels(Rect room);
  /// Takes their room off the top.
  void draw_heatmaps(Rect& room, float gap);
  void draw_status(Rect line);
  void name_window();

  Document& document_;
  Desktop& desktop_;
  Toolbar toolbar_;
  LanesPanel lanes_;
  SubsecondPanel chosen_;
  SubsecondPanel combined_;
  FlamePanel flame_;
  /// How far the user has dragged the border below the lanes, and that below the subsecond heatmaps.
  std::array<float, 2> resized_{};
  std::string title_;
};

}  // namespace corescope
