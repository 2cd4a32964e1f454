#pragma once

#include "viewer/model/document.h"
#include "viewer/panels/desktop.h"
#include "viewer/panels/drawing.h"

namespace corescope {

/// The menus, the host, the filter, the time to go to, the layer and the search.
class Toolbar {
 public:
  void draw(Document& document, Desktop& desktop, Rect rect, bool leads_to_fleet);
  /// What the user has just entered as a time; empty if nothing.
  std::string take_time() { return std::exchange(entered_, {}); }

 private:
  std::string time_;
  std::string entered_;
};

}  // namespace corescope
