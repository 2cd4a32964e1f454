#pragma once

#include <functional>
#include <map>

#include "formats/error.h"
#include "formats/import/input_stream.h"
#include "formats/import/written_dates.h"
#include "formats/model/readings.h"

namespace corescope {

// The reports of mpstat and sar. Their readings are on the wall clock, or on one that starts at their first
// midnight if they have no date.

struct SysstatOptions {
  absl::TimeZone zone;
  DateOrder date_order = DateOrder::unknown;
  /// For a report that has lost its first line, which holds the date.
  std::optional<absl::CivilDay> day;
};

/// One line of one table.
struct SysstatRow {
  WallInterval span;  ///< Empty for the averages since boot.
  CpuId cpu = kUnknownCpu;
  bool is_all_cpus = false;
  /// In percent, per second, or as levels.
  std::vector<std::pair<Series, double>> values;
};

struct SysstatSink {
  std::map<std::string, std::string>& facts;
  std::function<void(const SysstatRow&)> row;
  std::function<void(WallTime, const std::string&)> mark;
  /// Takes the number of a line that was left out.
  std::function<void(uint64_t)> faulty_line;
  WarningSink warn;
};

bool is_sysstat_text(std::string_view start);
bool is_sysstat_json(std::string_view start);
/// Text with no date gives the fact "undated".
void read_sysstat_text(InputStream& input, const SysstatOptions& options, const SysstatSink& sink);
void read_sysstat_json(InputStream& input, const SysstatOptions& options, const SysstatSink& sink);

/// The CPU time of a column such as "usr" or "system".
std::optional<Metric> cpu_time_named(std::string_view name);
/// Warns if the date is ambiguous. A report with decimal commas comes from where days stand first.
absl::CivilDay sysstat_day(const WrittenDate& date, const SysstatOptions& options, bool has_commas,
                           const WarningSink& warn);

}  // namespace corescope
