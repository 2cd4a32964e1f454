#pragma once

#include <string>

#include "analysis/views/profile.h"
#include "cli/output/results.h"

namespace corescope {

/// The hottest threads and functions, and the call tree down to `min_percent` of the whole.
std::string profile_text(const Profile& profile, const std::string& title, double min_percent);

Json profile_json(const Profile& profile, const Query& query, const Recording& recording);

}  // namespace corescope
