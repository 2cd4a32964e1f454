#pragma once

#include <functional>

#include "viewer/model/document.h"
#include "viewer/panels/drawing.h"

namespace corescope {

/// The line at the bottom: the latest message or else the main keys, the caveats of the time in view,
/// and the recording's warnings.
class StatusLine {
 public:
  /// Shows what `action` returns unless that is empty, or what it throws.
  void report(const std::function<std::string()>& action);
  void clear() { message_.clear(); }
  const std::string& message() const { return message_; }
  void draw(const Document& document, Rect line) const;

 private:
  std::string message_;
  bool is_failure_ = false;
};

}  // namespace corescope
