#pragma once

#include "viewer/model/document.h"
#include "viewer/panels/desktop.h"
#include "viewer/panels/drawing.h"

namespace corescope {

/// The host, the time to go to, the layer, the search and the filter.
class Toolbar {
 public:
  void draw(Document& document, const Desktop& desktop, Rect rect);

  /// What is wrong with the time that was typed; empty if nothing is.
  const std::string& complaint() const { return complaint_; }

  /// The flame graph's search.
  std::string pattern;

 private:
  void draw_go_to(Document& document, const Desktop& desktop, Rect rect);

  std::string time_;
  std::string complaint_;
};

}  // namespace corescope
