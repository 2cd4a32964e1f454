#pragma once

#include "formats/picture/heat_layout.h"
#include "viewer/model/document.h"
#include "viewer/model/flame_layout.h"
#include "viewer/panels/drawing.h"

namespace corescope {

/// The stacks of the chosen CPU, or of the one thread in the filter, in the order of time, below who ran and
/// who waited.
class TimelineView {
 public:
  void draw(Document& document, Rect plot, Rect line);

 private:
  void prepare(const Document& document, const std::shared_ptr<const StackTimelineJob::Answer>& answer,
               float width);
  void draw_stacks(Document& document, const TimeScale& scale);
  void follow_mouse(Document& document, Rect area, const TimeScale& scale);

  std::shared_ptr<const StackTimelineJob::Answer> answer_;
  WallInterval view_;
  /// What `boxes_` and `search_` were made for.
  std::optional<std::pair<WallInterval, float>> laid_out_;
  std::optional<std::string> pattern_;
  std::vector<TimelineBox> boxes_;
  uint32_t rows_ = 0;
  FlameSearch search_;
};

}  // namespace corescope
