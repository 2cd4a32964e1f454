#pragma once

#include "cli/top/terminal.h"

namespace corescope {

/// What the keys do to the model, and the line at the bottom in which the user is asked or told.
class TopKeys {
 public:
  /// False for a key that ends the program.
  bool press(TopModel& model, Keystroke key);
  /// Until the next key.
  void tell(const std::string& message);
  bool shows_help() const { return shows_help_; }
  ScreenLine bottom_line(size_t width) const;

 private:
  enum class Asked : uint8_t { nothing, cpus, file };

  void type(TopModel& model, Keystroke key);
  void answer(TopModel& model, Asked asked);
  void press_character(TopModel& model, char character);

  Asked asked_ = Asked::nothing;
  std::string typed_;
  std::string message_;
  bool shows_help_ = false;
};

}  // namespace corescope
