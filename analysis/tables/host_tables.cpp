// The tables of the whole host, and of its disks, cgroups and tasks.
#include <fmt/ranges.h>

#include <set>

#include "analysis/counters/marks.h"
#include "analysis/counters/subjects.h"
#include "analysis/query/thread_choice.h"
#include "analysis/recording/labels.h"
#include "analysis/tables/makers.h"
#include "analysis/views/cpu_time_grid.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

/// One subject in one column.
struct SubjectCell {
  const CounterGrid& grid;
  size_t column;
  const std::string& subject;

  std::optional<double> of(Metric metric) const { return grid.value({metric, kUnknownCpu, subject}, column); }
  std::string text(Metric metric, const std::string& detail = "") const {
    return grid.text({metric, kUnknownCpu, subject, detail}, column);
  }
  /// "DETAIL SIZE, DETAIL SIZE".
  TableValue sizes(Metric metric, std::string_view prefix, double unit, std::string_view suffix) const {
    std::vector<std::string> parts;
    for (const CounterRow& row : grid.rows_of(metric)) {
      if (const auto value = row.series.subject == subject ? grid.value_of(row, column) : std::nullopt)
        parts.push_back(fmt::format("{}{} {}{}", prefix, row.series.detail,
                                    format_size(static_cast<uint64_t>(*value * unit)), suffix));
    }
    return text_or_not(fmt::to_string(fmt::join(parts, ", ")));
  }
};

/// A row for each subject that has a value in a column, unless `row_of` gives none.
Table subject_table(const CounterGrid& grid, std::vector<TableColumn> headings,
                    const std::function<std::vector<TableValue>(const SubjectCell&)>& row_of) {
  Table table = timed_table(std::move(headings));
  for (size_t column = 0; column < grid.columns.size(); ++column) {
    std::set<std::string> subjects;
    for (const CounterRow& row : grid.rows) {
      if (row.cells[column].known + row.cells[column].unknown > 0) subjects.insert(row.series.subject);
    }
    for (const std::string& subject : subjects) {
      if (auto values = row_of({grid, column, subject}); !values.empty())
        add_timed_row(table, grid.columns[column], std::move(values));
    }
  }
  return table;
}

/// vmstat's us, sy, id, wa and st.
std::vector<TableValue> mean_times(const CpuTimeGrid& cpus, size_t column) {
  const std::array<std::vector<Metric>, 5> groups = {
      {{Metric::cpu_usr, Metric::cpu_nice, Metric::cpu_guest, Metric::cpu_gnice},
       {Metric::cpu_sys, Metric::cpu_irq, Metric::cpu_soft},
       {Metric::cpu_idle},
       {Metric::cpu_iowait},
       {Metric::cpu_steal}}};
  std::vector<TableValue> values;
  for (const std::vector<Metric>& group : groups) {
    double sum = 0;
    double known = 0;
    for (size_t row = 0; row < cpus.cpus().size(); ++row) {
      const std::optional<CpuTimes>& spent = cpus.at(row, column);
      if (!spent || !spent->of(group.front())) continue;
      ++known;
      for (const Metric metric : group) sum += spent->of(metric).value_or(0);
    }
    values.push_back(quotient(sum, known));
  }
  return values;
}

}  // namespace

Table host_table(const Inquiry& inquiry, const Query& query, const Columns& columns) {
  const CounterGrid grid = read_counter_grid(
      inquiry, columns,
      kCpuTimeMetrics | metric_set({Metric::runnable, Metric::blocked, Metric::interrupts, Metric::switches,
                                    Metric::pressure, Metric::memcg_live, Metric::memcg_dying}));
  const CpuTimeGrid cpus(inquiry, {query.span, query.event}, grid);
  Table table = timed_table({{"runnable", "r"},
                             {"blocked", "b"},
                             {"interrupts", "in"},
                             {"switches", "cs"},
                             {"usr", "us", 1},
                             {"sys", "sy", 1},
                             {"idle", "id", 1},
                             {"iowait", "wa", 1},
                             {"steal", "st", 1},
                             {"cpu_pressure", "psi-cpu", 1},
                             {"io_pressure", "psi-io", 1},
                             {"memory_pressure", "psi-mem", 1},
                             {"memcg_live", "memcg"},
                             {"memcg_dying", "dying"}});
  for (size_t column = 0; column < columns.size(); ++column) {
    const auto of = [&](Metric metric) { return known_or_not(grid.value({metric}, column)); };
    double interrupts = 0;
    for (const CounterRow& row : grid.rows_of(Metric::interrupts))
      interrupts += grid.value_of(row, column).value_or(0);
    std::vector<TableValue> values{
        of(Metric::runnable), of(Metric::blocked),
        grid.has(Metric::interrupts, column) ? TableValue(interrupts) : TableValue(), of(Metric::switches)};
    std::ranges::move(mean_times(cpus, column), std::back_inserter(values));
    for (const char* resource : {"cpu", "io", "memory"})
      values.push_back(times(grid.value({Metric::pressure, kUnknownCpu, resource, "some"}, column), 0.1));
    values.insert(values.end(), {of(Metric::memcg_live), of(Metric::memcg_dying)});
    if (std::ranges::any_of(values, &TableValue::index))
      add_timed_row(table, columns[column], std::move(values));
  }
  return table;
}

Table disk_table(const Inquiry& inquiry, const Query& /*query*/, const Columns& columns) {
  return subject_table(read_counter_grid(inquiry, columns, metrics_of({MetricFamily::disk})),
                       {{"disk", "disk"},
                        {"reads", "r/s", 1},
                        {"read_ms", "r_await", 2},
                        {"writes", "w/s", 1},
                        {"write_ms", "w_await", 2},
                        {"queue", "aqu-sz", 2},
                        {"util", "%util", 1}},
                       [](const SubjectCell& disk) -> std::vector<TableValue> {
                         return {disk.subject,
                                 known_or_not(disk.of(Metric::disk_reads)),
                                 quotient(disk.of(Metric::disk_read_time), disk.of(Metric::disk_reads)),
                                 known_or_not(disk.of(Metric::disk_writes)),
                                 quotient(disk.of(Metric::disk_write_time), disk.of(Metric::disk_writes)),
                                 times(disk.of(Metric::disk_queue_time), 0.001),
                                 times(disk.of(Metric::disk_busy_time), 0.1)};
                       });
}

Table cgroup_table(const Inquiry& inquiry, const Query& query, const Columns& columns) {
  const StoredWorkloads stored = inquiry.workloads(span_of_columns(columns));
  return subject_table(
      read_counter_grid(inquiry, columns, metrics_of({MetricFamily::cgroup})),
      {{"usage", "%CPU", 1},
       {"quota", "%quota", 1},
       {"throttled", "%throttled", 1},
       {"throttles", "per s", 1},
       {"cpuset", "cpuset"},
       {"cgroup", "cgroup"},
       {"name", ""},
       {"pod", ""},
       {"namespace", ""},
       {"container", ""},
       {"unit", ""}},
      [&](const SubjectCell& group) -> std::vector<TableValue> {
        const Workload workload = workload_of(group.subject, stored);
        if (!allows_cgroup(query, group.subject, workload)) return {};
        const auto quota = group.of(Metric::cgroup_quota);
        const std::string exclusive = group.text(Metric::cgroup_cpuset, "exclusive");
        return {times(group.of(Metric::cgroup_usage), 0.1),
                quotient(quota ? std::optional(100 * *quota) : quota, group.of(Metric::cgroup_period)),
                times(group.of(Metric::cgroup_throttled), 0.1),
                known_or_not(group.of(Metric::cgroup_throttles)),
                text_or_not(exclusive.empty() ? group.text(Metric::cgroup_cpuset) : exclusive + " exclusive"),
                group.subject,
                cgroup_label(group.subject, workload),
                text_or_not(workload.pod),
                text_or_not(workload.name_space),
                text_or_not(workload.container),
                text_or_not(workload.unit)};
      });
}

Table process_table(const Inquiry& inquiry, const Query& query, const Columns& columns) {
  return subject_table(read_counter_grid(inquiry, columns, metrics_of({MetricFamily::process})),
                       {{"pid", "PID"},
                        {"process", "process"},
                        {"write_calls", "writes/s", 1},
                        {"write_bytes", "bytes/s"},
                        {"memory", "memory"},
                        {"files", "files open for writing"}},
                       [&query](const SubjectCell& process) -> std::vector<TableValue> {
                         const NamedTask task = task_of(process.subject);
                         if (!allows_task(query, query.pids, task)) return {};
                         return {int64_t{task.id},
                                 task.name,
                                 known_or_not(process.of(Metric::write_calls)),
                                 known_or_not(process.of(Metric::write_bytes)),
                                 process.sizes(Metric::process_memory, "node ", 1024, ""),
                                 process.sizes(Metric::file_bytes, "", 1, "/s")};
                       });
}

Table thread_table(const Inquiry& inquiry, const Query& query, const Columns& columns) {
  return subject_table(
      read_counter_grid(inquiry, columns, metrics_of({MetricFamily::thread})),
      {{"tid", "TID"}, {"comm", "thread"}, {"affinity", "affinity"}, {"policy", "policy"}},
      [&query](const SubjectCell& thread) -> std::vector<TableValue> {
        const NamedTask task = task_of(thread.subject);
        const std::string affinity = thread.text(Metric::thread_affinity);
        const std::vector<CpuId> cpus = parse_cpu_list(affinity).value_or(std::vector<CpuId>());
        if (!allows_task(query, query.tids, task) ||
            (!cpus.empty() && std::ranges::none_of(cpus, [&](CpuId cpu) { return query.has_cpu(cpu); })))
          return {};
        return {int64_t{task.id}, task.name, text_or_not(affinity),
                text_or_not(thread.text(Metric::thread_policy))};
      });
}

Table numa_table(const Inquiry& inquiry, const Query& /*query*/, const Columns& columns) {
  return subject_table(read_counter_grid(inquiry, columns, metrics_of({MetricFamily::numa})),
                       {{"node", "node"}, {"hits", "hit/s"}, {"misses", "miss/s"}},
                       [](const SubjectCell& node) -> std::vector<TableValue> {
                         return {int64_t{task_of(node.subject).id}, known_or_not(node.of(Metric::numa_hit)),
                                 known_or_not(node.of(Metric::numa_miss))};
                       });
}

Table cache_table(const Inquiry& inquiry, const Query& /*query*/, const Columns& columns) {
  const CounterGrid grid = read_counter_grid(inquiry, columns, metric_set({Metric::cache_occupancy}));
  Table table = timed_table({{"bytes", "bytes"}, {"cache", "cache"}, {"group", "group"}});
  for (size_t column = 0; column < columns.size(); ++column) {
    for (const CounterRow& row : grid.rows) {
      if (const auto bytes = grid.value_of(row, column))
        add_timed_row(table, columns[column], {*bytes, row.series.detail, row.series.subject});
    }
  }
  return table;
}

Table series_table(const Inquiry& inquiry, const Query& /*query*/, const Columns& columns) {
  return subject_table(read_counter_grid(inquiry, columns, metric_set({Metric::user_series})),
                       {{"value", "value", -1}, {"name", "series"}},
                       [](const SubjectCell& series) -> std::vector<TableValue> {
                         return {known_or_not(series.of(Metric::user_series)), series.subject};
                       });
}

Table mark_table(const Inquiry& inquiry, const Query& /*query*/, const Columns& columns) {
  Table table{{{"time", "time", 3}, {"source", "source"}, {"level", "level"}, {"text", "text"}}, {}, {}};
  if (columns.empty()) return table;
  for (const WallMark& mark : marks_in(inquiry, {columns.front().start, columns.back().end}))
    table.rows.push_back(
        {mark.time, std::string(kMarkSourceNames[index_of(mark.source)]), int64_t{mark.level}, mark.text});
  return table;
}

}  // namespace corescope
