#pragma once

#include <functional>
#include <span>

#include "analysis/counters/counter_grid.h"
#include "analysis/query/query.h"
#include "formats/text/table.h"

namespace corescope {

/// One table of what was recorded beside samples.
struct Topic {
  std::string_view name;
  /// What a query may restrict it by, beside time. Other restrictions would change nothing.
  FilterSet filters;
  /// As `why_unrecorded` takes it.
  std::string_view source;
  /// The key of the column that says how hot a row is.
  std::string_view heat;
  /// The metrics whose readings make its rows. With none, it has rows for the whole selection.
  MetricSet paced_by;
  Table (*make)(const Inquiry&, const Query&, const std::vector<WallInterval>& columns);
};

std::span<const Topic> all_topics();
/// Throws `UsageError`.
const Topic& topic_named(std::string_view name);

/// Hands over the table in parts, at least one. Its rows are for each `step`, or else for each reading.
void visit_topic(const Inquiry& inquiry, const Query& query, const Topic& topic, std::optional<Nanos> step,
                 const std::function<void(Table)>& visit);

/// The `count` hottest rows.
Table hottest_rows(const Inquiry& inquiry, const Query& query, const Topic& topic, std::optional<Nanos> step,
                   size_t count);
Note why_no_rows(const Inquiry& inquiry, const Query& query, const Topic& topic);

}  // namespace corescope
