#pragma once

#include <span>

#include "cli/follower/metrics/metrics_text.h"
#include "cli/follower/recent_segments.h"

namespace corescope {

/// What retention has kept and what a shipper has yet to send. `names` are all in the folder, and `files` the
/// segments among them.
void write_folder_metrics(const std::string& folder, std::span<const std::string> names,
                          std::span<const SegmentFile> files, MetricsText& out);

}  // namespace corescope
