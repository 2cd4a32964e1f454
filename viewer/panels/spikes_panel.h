#pragma once

#include "viewer/model/document.h"
#include "viewer/panels/drawing.h"

namespace corescope {

/// The spikes, the most notable first. A click selects one.
class SpikesPanel {
 public:
  static float preferred_height(const Document& document);
  void draw(Document& document, Rect rect);

 private:
  std::optional<size_t> selected_;
};

/// "saturated: redis-server in keysCommand".
std::string spike_cause(const Spike& spike);

}  // namespace corescope
