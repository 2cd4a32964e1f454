#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "formats/import/written_dates.h"
#include "formats/model/time.h"

namespace corescope {

struct ImportOptions {
  std::string kallsyms;
  std::string symfs;
  /// When the first sample of the first file was taken, for files with no wall clock.
  std::optional<WallTime> start_time;
  /// For the times and numbers of logs and series, which do not say.
  absl::TimeZone zone = absl::LocalTimeZone();
  DateOrder date_order = DateOrder::unknown;
  char decimal_mark = 0;
  /// The files among the inputs that are the user's own CSV.
  std::vector<std::string> series;
  /// Of the recording that is being added to.
  std::optional<WallTime> recording_start;
  uint64_t first_sequence = 1;
  /// Takes a file's name, the bytes read so far, and its size or 0.
  std::function<void(const std::string&, uint64_t, uint64_t)> progress;
};

}  // namespace corescope
