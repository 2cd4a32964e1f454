#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "viewer/model/document.h"
#include "viewer/model/flame_layout.h"
#include "viewer/panels/desktop.h"
#include "viewer/panels/drawing.h"
#include "viewer/panels/frame_menu.h"

namespace corescope {

struct FlameContent {
  std::shared_ptr<const FlameTree> tree;
  bool hangs_down = false;
  bool is_stale = false;
  /// Of a node. With no colour of its own, that of its name.
  std::function<std::string(uint32_t)> details;
  std::function<Colour(uint32_t)> colour;
  /// It stands on another graph that has the same root. It leaves its own out, and opens on what is next.
  bool shares_root = false;
};

/// One flame graph, with its zoom, its search and its frames' menu.
class FlameView {
 public:
  /// `focus` has the names from the root to the frame that it is zoomed to. A click changes it.
  void draw(Document& document, Rect plot, const FlameContent& content, std::vector<std::string>& focus);

  bool is_zoomed() const { return zoom_ != 0; }
  const FlameSearch& search() const { return search_; }

 private:
  void prepare(const FlameContent& content, float width, const std::string& pattern,
               const std::vector<std::string>& focus);
  float first_scroll(const FlameContent& content, float row, float height) const;
  void draw_frames(const FlameContent& content, std::vector<std::string>& focus);

  std::shared_ptr<const FlameTree> tree_;
  bool hangs_down_ = false;
  uint32_t zoom_ = 0;
  std::vector<std::string> focus_;
  std::optional<ClickedFrame> menu_;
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
