#pragma once

#include <array>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "analysis/reading/inquiry.h"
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
CounterGrid read_counter_grid(const Inquiry& inquiry, std::vector<WallInterval> columns, MetricSet metrics,
                              const std::vector<CpuId>& cpus = {});

/// From multiples of `step`, cut to `span`.
std::vector<WallInterval> even_columns(WallInterval span, Nanos step);
/// The intervals at which these metrics were read, cut to `span`.
std::vector<WallInterval> reading_columns(const Inquiry& inquiry, WallInterval span, MetricSet metrics);

/// Why each source gave nothing at some time in `span`.
std::map<std::string, std::string> unavailable_sources(const Inquiry& inquiry, WallInterval span);
/// Why a source has no values, or else what would have recorded them.
Note why_unrecorded(const Inquiry& inquiry, WallInterval span, const std::string& source);

}  // namespace corescope
