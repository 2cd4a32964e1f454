#pragma once

#include "analysis/query/query.h"
#include "analysis/recording/recording.h"
#include "formats/text/time_style.h"

namespace corescope {

/// "web-3, CPU 39, 2026-12-25 14:03:07.000 to 14:03:08.000 CET", with any other restriction.
std::string selection_title(const Recording& recording, const Query& query, const TimeStyle& style);

/// Which views the recording cannot give, and why; empty if it gives all.
std::string lacking_views(const Recording& recording);

}  // namespace corescope
