#pragma once

#include <optional>

#include "cli/top/top_screen.h"

namespace corescope {

struct Keystroke {
  enum class Name : uint8_t {
    character,
    up,
    down,
    left,
    right,
    page_up,
    page_down,
    enter,
    escape,
    erase,
    back_tab,
    resize,
    quit
  };
  Name name = Name::character;
  char byte = 0;
};

/// The terminal, through ncurses. Its end, or any signal that ends the process, puts the terminal back as it
/// was.
class Terminal {
 public:
  /// Throws if ncurses does not know the terminal.
  Terminal();
  Terminal(const Terminal&) = delete;
  ~Terminal();

  ScreenLook look() const;
  void show(const std::vector<ScreenLine>& lines) const;
  /// Empty once `other` is readable, or after `patience`. A hang-up, SIGINT or SIGTERM is `quit`.
  static std::optional<Keystroke> wait(int other, Nanos patience);

 private:
  bool has_colour_ = false;
};

}  // namespace corescope
