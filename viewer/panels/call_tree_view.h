#pragma once

#include "viewer/model/call_tree.h"
#include "viewer/model/flame_layout.h"
#include "viewer/panels/drawing.h"
#include "viewer/panels/frame_menu.h"

namespace corescope {

/// The profile as rows that open, from the threads down or from the innermost functions up.
class CallTreeView {
 public:
  void draw(Document& document, Rect plot, Rect line);

 private:
  void draw_row(Document& document, const CallRow& call, Rect row);

  std::shared_ptr<const FlameTree> tree_;
  /// Upright and inverted.
  std::array<CallTree, 2> calls_;
  std::optional<std::string> pattern_;
  FlameSearch search_;
  std::vector<CallRow> rows_;
  bool is_changed_ = false;
  /// The depth that has no indent, so that deep rows keep room for their names; and what it is to be next.
  uint32_t outermost_ = 1;
  uint32_t deepest_in_sight_ = 0;
  std::optional<ClickedFrame> menu_;
  bool opens_menu_ = false;
};

}  // namespace corescope
