#pragma once

#include <string>

#include "analysis/recording/recording.h"

namespace corescope {

/// Throws if writing to `path` would destroy what is being read.
void check_output(const Recording& recording, const std::string& path);

}  // namespace corescope
