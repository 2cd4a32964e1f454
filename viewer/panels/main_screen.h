#pragma once

#include "viewer/panels/lanes_panel.h"
#include "viewer/panels/notes_section.h"
#include "viewer/panels/spikes_panel.h"
#include "viewer/panels/stacks_panel.h"
#include "viewer/panels/status_line.h"
#include "viewer/panels/subsecond_panel.h"
#include "viewer/panels/toolbar.h"
#include "viewer/panels/wall_panel.h"

namespace corescope {

/// Places the panels of an open recording.
class MainScreen {
 public:
  MainScreen(std::unique_ptr<Document> document, Desktop& desktop, bool leads_to_fleet)
      : document_(std::move(document)), desktop_(desktop), leads_to_fleet_(leads_to_fleet) {}

  void draw(Rect room, StatusLine& status);
  Document& document() { return *document_; }
  TimelineView& timeline() { return stacks_.timeline(); }

 private:
  void back_out();
  void draw_side(Rect side, float gap, StatusLine& status);
  void draw_all_panels(Rect room, StatusLine& status);
  void draw_alone(Panel panel, Rect room, StatusLine& status);
  /// Takes their room off the top.
  void draw_heatmaps(Rect& room, float gap);
  void name_window();

  std::unique_ptr<Document> document_;
  Desktop& desktop_;
  bool leads_to_fleet_;
  Toolbar toolbar_;
  LanesPanel lanes_;
  SubsecondPanel seconds_;
  WallPanel wall_;
  SpikesPanel spikes_;
  StacksPanel stacks_;
  NotesSection notes_;
  /// How far the user has dragged the borders below the lanes, the subsecond heatmaps, the wall and the
  /// spikes.
  std::array<float, 4> resized_{};
  std::string title_;
};

}  // namespace corescope
