#pragma once

#include "viewer/panels/flame_view.h"
#include "viewer/panels/source_view.h"

namespace corescope {

/// A table of the functions that the search finds, and of one of them the callers and callees, or the source.
class FunctionsView {
 public:
  void draw(Document& document, Rect plot, Rect headings);

 private:
  void prepare(Document& document);
  void draw_table(Document& document, Rect table, Rect headings);
  void draw_sandwich(Document& document, Rect rect);

  ProfilePtr profile_;
  std::optional<std::string> pattern_;
  bool by_total_ = false;
  std::vector<FunctionShare> rows_;
  /// The function that the right side is about, by its text and as a name of the profile, which is 0
  /// if the profile lacks it.
  std::string shown_;
  uint32_t name_ = 0;
  std::optional<size_t> reveal_;
  std::optional<ClickedFrame> menu_;
  /// The callers, and the callees.
  std::array<FlameView, 2> halves_;
  std::array<std::vector<std::string>, 2> foci_;
  SourceView source_;
};

}  // namespace corescope
