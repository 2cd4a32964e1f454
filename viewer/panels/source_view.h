#pragma once

#include "viewer/model/document.h"
#include "viewer/panels/drawing.h"

namespace corescope {

/// A function's file with the samples of each line, or else why it is not shown and which lines were hot.
class SourceView {
 public:
  /// `name` is among the names of the document's profile.
  void draw(Document& document, uint32_t name, Rect rect);

 private:
  std::shared_ptr<const SourceJob::Answer> shown_;
};

}  // namespace corescope
