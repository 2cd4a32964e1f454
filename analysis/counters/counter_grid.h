#pragma once

#include <array>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "analysis/recording/recording.h"
#include "formats/model/readings.h"

namespace corescope {

struct CounterCell {
  double sum = 0;     ///< How much it grew, or its level times seconds.
  float known = 0;    ///< The seconds for which it had a value.
  float unknown = 0;  ///< Those for which its value was unknown.
};

struct CounterRow {
  Series series;
  std::vector<CounterCell> cells;
  std::vector<std::string> texts;  ///< Only of a text: the latest in each column.
};

/// Counters over some intervals. A reading that lies in several is shared among them by time.
struct CounterGrid {
  std::vector<WallInterval> columns;
  std::vector<CounterRow> rows;  ///< Sorted by series.
  /// For each metric and column, the seconds in which a counter with no value did not grow.
  std::array<std::vector<float>, kMetrics> complete;

  std::span<const CounterRow> rows_of(Metric metric) const;
  const CounterRow* find(const Series& series) const;
  /// False if the metric was not read then.
  bool has(Metric metric, size_t column) const;
  /// The growth in a second, or the mean level. Empty if unknown.
  std::optional<double> value_of(const CounterRow& row, size_t column) const;
  std::optional<double> value(const Series& series, size_t column) const;
  /// Empty if unknown.
  std::string text(const Series& series, size_t column) const;
};

/// `columns` ascend and do not overlap. Counters of other CPUs than `cpus`, if it has any, are left out.
CounterGrid read_counter_grid(const Recording& recording, std::vector<WallInterval> columns,
                              MetricSet metrics, const std::vector<CpuId>& cpus = {},
                              const std::stop_token& stop = {});

/// From multiples of `step`, cut to `span`.
std::vector<WallInterval> even_columns(WallInterval span, Nanos step);
/// The intervals at which these metrics were read, cut to `span`.
std::vector<WallInterval> reading_columns(const Recording& recording, WallInterval span, MetricSet metrics);

/// Why each source gave nothing at some time in `span`.
std::map<std::string, std::string> unavailable_sources(const Recording& recording, WallInterval span);
/// A phrase that says why a source has no values, and what would have recorded them.
std::string why_unrecorded(const Recording& recording, WallInterval span, const std::string& source);

}  // namespace corescope
