// Joins the pieces into which timeouts cut one wait.
#pragma once

#include "analysis/waits/wait_window.h"

namespace corescope {

/// `waits` are by thread, and then in time order. Nothing is known of the time after `end`.
void join_timeouts(std::vector<SeenWait>& waits, WallTime end);

}  // namespace corescope
