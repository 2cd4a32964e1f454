#pragma once

#include <string>

#include "analysis/views/profile.h"

namespace corescope {

/// The hottest threads and functions, and the call tree down to `min_percent` of the whole.
std::string profile_text(const Profile& profile, const std::string& title, double min_percent);

}  // namespace corescope
