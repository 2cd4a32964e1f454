#pragma once

#include <span>

#include "viewer/panels/desktop.h"
#include "viewer/panels/drawing.h"

namespace corescope {

/// What the window shows with no recording. Returns the recent path that was clicked, if any.
std::string draw_welcome_screen(Desktop& desktop, Rect room, std::span<const std::string> recent,
                                const std::string& failure);

}  // namespace corescope
