// Tells a thread that is stuck from one that has nothing to do, by what it does at other times.
#pragma once

#include "analysis/waits/wait_window.h"

namespace corescope {

/// Gives each wait its verdict, its surprise and its usual length.
void judge_waits(WaitWindow& window);

}  // namespace corescope
