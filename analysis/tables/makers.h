#pragma once

#include "analysis/tables/topics.h"

namespace corescope {

// What makes each topic's table.

using Columns = std::vector<WallInterval>;

Table cpu_table(const Inquiry& inquiry, const Query& query, const Columns& columns);
Table host_table(const Inquiry& inquiry, const Query& query, const Columns& columns);
Table interrupt_table(const Inquiry& inquiry, const Query& query, const Columns& columns);
Table softirq_table(const Inquiry& inquiry, const Query& query, const Columns& columns);
Table frequency_table(const Inquiry& inquiry, const Query& query, const Columns& columns);
Table disk_table(const Inquiry& inquiry, const Query& query, const Columns& columns);
Table cgroup_table(const Inquiry& inquiry, const Query& query, const Columns& columns);
Table pod_table(const Inquiry& inquiry, const Query& query, const Columns& columns);
Table namespace_table(const Inquiry& inquiry, const Query& query, const Columns& columns);
Table process_table(const Inquiry& inquiry, const Query& query, const Columns& columns);
Table thread_table(const Inquiry& inquiry, const Query& query, const Columns& columns);
Table numa_table(const Inquiry& inquiry, const Query& query, const Columns& columns);
Table count_table(const Inquiry& inquiry, const Query& query, const Columns& columns);
Table cache_table(const Inquiry& inquiry, const Query& query, const Columns& columns);
Table series_table(const Inquiry& inquiry, const Query& query, const Columns& columns);
Table mark_table(const Inquiry& inquiry, const Query& query, const Columns& columns);
Table sched_table(const Inquiry& inquiry, const Query& query, const Columns& columns);
Table latency_table(const Inquiry& inquiry, const Query& query, const Columns& columns);
Table handler_table(const Inquiry& inquiry, const Query& query, const Columns& columns);
Table request_table(const Inquiry& inquiry, const Query& query, const Columns& columns);

inline WallInterval span_of_columns(const Columns& columns) {
  return columns.empty() ? WallInterval() : WallInterval{columns.front().start, columns.back().end};
}

/// With the columns "start" and "end" before the others.
inline Table timed_table(std::vector<TableColumn> columns) {
  columns.insert(columns.begin(), {{"start", "time"}, {"end", ""}});
  return {std::move(columns), {}, {}};
}

inline void add_timed_row(Table& table, WallInterval span, std::vector<TableValue> values) {
  values.insert(values.begin(), {span.start, span.end});
  table.rows.push_back(std::move(values));
}

inline TableValue text_or_not(std::string text) {
  return text.empty() ? TableValue() : TableValue(std::move(text));
}
inline TableValue times(std::optional<double> number, double factor) {
  return number ? TableValue(*number * factor) : TableValue();
}
inline TableValue quotient(std::optional<double> part, std::optional<double> whole) {
  return part && whole > 0.0 ? TableValue(*part / *whole) : TableValue();
}

}  // namespace corescope
