#pragma once

#include <string>
#include <vector>

#include "formats/error.h"
#include "formats/import/written_dates.h"

namespace corescope {

inline constexpr size_t kMaxSeriesBytes = size_t{32} << 20;
inline constexpr size_t kMaxSeriesColumns = 256;

struct SeriesOptions {
  absl::TimeZone zone;
  DateOrder date_order = DateOrder::unknown;
  char decimal_mark = 0;  ///< Found from the numbers if 0.
  /// What elapsed seconds count from.
  std::optional<WallTime> start;
  /// Times of day with no date are the first after this.
  std::optional<WallTime> after;
};

struct SeriesPoint {
  WallTime time;
  std::vector<std::optional<double>> values;
  bool operator==(const SeriesPoint&) const = default;
};

struct UserSeries {
  std::vector<std::string> names;
  std::vector<SeriesPoint> points;  ///< At rising times.
  bool operator==(const UserSeries&) const = default;
};

/// A column of times and columns of numbers, as spreadsheets save them. Throws `MalformedData` if there are
/// none, or if they can be read in two ways.
UserSeries read_series_csv(std::string_view text, const SeriesOptions& options, const WarningSink& warn);

}  // namespace corescope
