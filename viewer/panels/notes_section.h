#pragma once

#include "viewer/model/document.h"
#include "viewer/panels/drawing.h"
#include "viewer/panels/status_line.h"

namespace corescope {

/// The user's notes in the selection's panel, and the field for a new one. Both take their room off the top.
class NotesSection {
 public:
  void start_writing() { is_writing_ = takes_focus_ = true; }
  /// What has been typed stays for the next time.
  bool stop_writing() { return std::exchange(is_writing_, false); }

  void draw_field(Rect& room, Document& document, StatusLine& status);
  /// Those that touch the selection's time, or the others.
  static void draw_list(Rect& room, Document& document, StatusLine& status, bool of_selection);

 private:
  std::string typed_;
  bool is_writing_ = false;
  bool takes_focus_ = false;
};

}  // namespace corescope
