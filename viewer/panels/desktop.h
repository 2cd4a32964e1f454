#pragma once

#include <set>
#include <string>
#include <utility>

#include "formats/picture/image.h"
#include "viewer/panels/shortcuts.h"

namespace corescope {

/// What the panels need beyond Dear ImGui. Tests draw frames with one that has no screen.
class Desktop {
 public:
  virtual ~Desktop() = default;

  /// Replaces the picture of that number, and returns it as an ImTextureID.
  virtual void* upload(size_t picture, const Image& image) = 0;
  virtual void set_title(const std::string& title) = 0;
  /// Asks for another frame, with no input.
  virtual void keep_drawing() = 0;

  /// It will be pressed in the next frame.
  void trigger(Shortcut shortcut) { triggered_.insert(shortcut); }
  bool pressed(Shortcut shortcut) const { return pressed_.contains(shortcut); }
  bool is_any_pressed() const { return !pressed_.empty(); }
  /// For whatever covers the window, so that nothing below it acts.
  void swallow_shortcuts() { pressed_.clear(); }

 protected:
  /// True if any is pressed in this frame.
  bool start_frame() { return !(pressed_ = std::exchange(triggered_, {})).empty(); }

 private:
  std::set<Shortcut> triggered_;
  std::set<Shortcut> pressed_;
};

}  // namespace corescope
