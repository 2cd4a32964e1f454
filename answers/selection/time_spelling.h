#pragma once

#include <optional>
#include <span>
#include <string>

#include "formats/text/time_style.h"

namespace corescope {

/// What a time that is not complete in itself is read against.
struct TimeContext {
  WallInterval recording;
  TimeStyle style;
  /// Each segment's clock and span, for "mono:".
  std::vector<std::pair<ClockPair, MonoInterval>> clocks;
  /// If set, a time of day means its first occurrence after this.
  std::optional<WallTime> after;
};

/// Reads "14:03:07.2", "2026-12-25 14:03:07", ISO 8601 with a zone, "@1798212791.2", "mono:90.155", "+12.5s"
/// or "-5m". Throws `UsageError` for anything else, and `Error` if the recording holds the time twice.
/// The result may lie outside the recording.
WallTime parse_time(const std::string& text, const TimeContext& context);

}  // namespace corescope
