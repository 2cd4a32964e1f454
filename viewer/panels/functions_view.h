#pragma once

#include "analysis/views/callers.h"
#include "viewer/model/document.h"
#include "viewer/panels/drawing.h"

namespace corescope {

/// A table of the functions that the search finds, and the callers, callees and hot lines of one of them.
class FunctionsView {
 public:
  void draw(Document& document, Rect plot, Rect headings);

 private:
  void prepare(const Document& document);
  void choose(uint32_t name);
  void draw_table(Document& document, Rect table, Rect headings);
  void draw_calls(const char* title, Rect rect, const std::vector<CallShare>& calls);

  ProfilePtr profile_;
  std::optional<std::string> pattern_;
  bool by_total_ = false;
  std::vector<FunctionShare> rows_;
  /// By its text, so that it outlasts a profile.
  std::string chosen_;
  std::optional<uint32_t> next_choice_;
  std::optional<size_t> reveal_;
  Neighbours neighbours_;
  std::vector<LineShare> lines_;
};

}  // namespace corescope
