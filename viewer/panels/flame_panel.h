#pragma once

#include "viewer/model/document.h"
#include "viewer/model/flame_layout.h"
#include "viewer/panels/desktop.h"
#include "viewer/panels/drawing.h"

namespace corescope {

/// The flame graph of the selection.
class FlamePanel {
 public:
  void draw(const Document& document, const Desktop& desktop, Rect rect, const std::string& pattern);

  bool is_zoomed() const { return zoom_ != 0; }

 private:
  void prepare(const Document& document, float width, const std::string& pattern);
  void draw_header(Rect header, bool is_stale);
  void draw_frames(float opacity);
  void zoom_to(uint32_t node);

  std::shared_ptr<const ProfileJob::Answer> profile_;
  uint32_t zoom_ = 0;
  /// What `boxes_` and `search_` were made for.
  std::optional<float> width_;
  std::optional<std::string> pattern_;
  std::vector<FlameBox> boxes_;
  uint32_t rows_ = 0;
  FlameSearch search_;
  /// ImGui limits a scroll to the content of the frame before, so it is asked for twice.
  int frames_to_scroll_ = 0;
};

}  // namespace corescope
