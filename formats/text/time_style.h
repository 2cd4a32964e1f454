#pragma once

#include <absl/time/time.h>

#include <string>
#include <vector>

#include "formats/model/time.h"

namespace corescope {

/// How a recording's times are shown to people.
struct TimeStyle {
  absl::TimeZone zone = absl::LocalTimeZone();
  /// If false, times are plain seconds of the file's own clock.
  bool wall_clock = true;

  /// "14:03:07.25", with `decimals` digits of the second, rounded down.
  std::string time_of_day(WallTime time, int decimals) const;
  /// "2026-12-25".
  std::string date(WallTime time) const;
  /// "CET", or "+0530" where the zone has no abbreviation.
  std::string zone_name(WallTime time) const;
  /// "2026-12-25 14:03:07.250 CET".
  std::string full(WallTime time, int decimals = 3) const;
  /// "2026-12-25 14:03:07.250 to 14:03:09.000 CET".
  std::string range(WallInterval span, int decimals = 3) const;
};

struct AxisTick {
  WallTime time;
  std::string label;
};

/// The shortest round length (1, 2 or 5 of some unit, or a round part of a minute, hour or day) that is
/// at least `length`.
Nanos round_step(Nanos length);

/// Round times of the style's zone within `span`, at least `spacing` apart.
std::vector<AxisTick> axis_ticks(WallInterval span, Nanos spacing, const TimeStyle& style);

}  // namespace corescope
