// Joins the pieces into which timeouts cut one wait.
#pragma once

#include "analysis/waits/wait_window.h"

namespace corescope {

/// `waits` are by thread, and then in time order. They were read up to `end`, which is either a limit of the
/// reading or as far as a recorder has got. It is the largest time if neither is so.
void join_timeouts(std::vector<SeenWait>& waits, WallTime end);

}  // namespace corescope
