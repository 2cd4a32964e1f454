#pragma once

#include <string>

#include "analysis/views/profile.h"
#include "cli/output/results.h"

namespace corescope {

/// The hottest threads and functions, and the call tree down to `min_percent` of the whole.
std::string profile_text(const Profile& profile, const std::string& title, double min_percent);

/// Of the whole tree, to a tenth.
double rounded_percent(const FlameTree& tree, const FlameValue& value);
/// At most `count` of those with samples of their own, in percent.
Json hottest_functions_json(const Profile& profile, size_t count);
Json profile_json(const Profile& profile, const Query& query, const Recording& recording);

}  // namespace corescope
