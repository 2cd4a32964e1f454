#pragma once

#include <absl/time/civil_time.h>
#include <absl/time/time.h>

#include <optional>
#include <string_view>

#include "formats/model/time.h"

namespace corescope {

// Dates and times of day as other programs write them in their users' locales.

enum class DateOrder : uint8_t { unknown, day_first, month_first };

/// "03/04/2026" has two readings, "25/12/2026" one, and "2026-12-25" or "25 Dec 2026" the same one twice.
struct WrittenDate {
  std::optional<absl::CivilDay> day_first;
  std::optional<absl::CivilDay> month_first;

  bool is_ambiguous() const { return day_first && month_first && day_first != month_first; }
  /// Month first, unless the order or the date itself says otherwise.
  absl::CivilDay day(DateOrder order) const {
    return ((order == DateOrder::day_first && day_first) || !month_first ? day_first : month_first).value();
  }
};

/// Each removes what it reads from the start of `rest`, with the space before it.
std::optional<WrittenDate> take_date(std::string_view& rest);
/// "14:03", "14:03:07,25", "2:03:07 PM" or "14時03分07秒", as the time since midnight.
std::optional<Nanos> take_time_of_day(std::string_view& rest);

/// Where clocks were put back, the first of the two times that is not before `earliest`.
WallTime time_in_zone(absl::CivilDay day, Nanos time_of_day, absl::TimeZone zone, WallTime earliest);
/// The first time from `earliest` on at which the zone's clocks show `time_of_day`.
WallTime next_time_of_day(Nanos time_of_day, absl::TimeZone zone, WallTime earliest);

}  // namespace corescope
