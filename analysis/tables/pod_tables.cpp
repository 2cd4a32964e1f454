// The counters of cgroups, summed by pod and by namespace.
#include <map>

#include "analysis/counters/counter_grid.h"
#include "analysis/query/thread_choice.h"
#include "analysis/tables/makers.h"

namespace corescope {
namespace {

struct PodCgroups {
  Workload names;
  std::string whole;             ///< The pod's own cgroup, whose usage includes that of the others.
  std::vector<std::string> all;  ///< With that one.
};

/// Percent of one CPU, and of the time. Empty if unknown.
struct PodLoad {
  std::optional<double> usage, throttled;
};

/// The pods that the query selects, by uid.
std::map<std::string, PodCgroups> pods_in(const CounterGrid& grid, const Inquiry& inquiry,
                                          const Query& query) {
  const StoredWorkloads stored = inquiry.workloads(span_of_columns(grid.columns));
  std::map<std::string, PodCgroups> pods;
  for (const CounterRow& row : grid.rows_of(Metric::cgroup_usage)) {
    const std::string& path = row.series.subject;
    const CgroupIds ids = ids_in_cgroup(path);
    if (ids.pod_uid.empty()) continue;
    PodCgroups& pod = pods[ids.pod_uid];
    pod.all.push_back(path);
    if (ids.is_whole_pod) pod.whole = path;
    if (pod.names.pod.empty()) pod.names = workload_of(path, stored);
  }
  std::erase_if(pods, [&query](const auto& entry) {
    return entry.second.whole.empty() || !allows_cgroup(query, entry.second.whole, entry.second.names);
  });
  return pods;
}

PodLoad load_of_pod(const CounterGrid& grid, const PodCgroups& pod, size_t column) {
  const auto percent = [&](Metric metric, const std::string& cgroup) {
    const auto milliseconds = grid.value({metric, kUnknownCpu, cgroup}, column);
    return milliseconds ? std::optional(*milliseconds / 10) : std::nullopt;
  };
  PodLoad load{percent(Metric::cgroup_usage, pod.whole), {}};
  // Containers are throttled side by side, so their times do not add up.
  for (const std::string& cgroup : pod.all)
    load.throttled = std::max(load.throttled, percent(Metric::cgroup_throttled, cgroup));
  return load;
}

}  // namespace

Table pod_table(const Inquiry& inquiry, const Query& query, const Columns& columns) {
  const CounterGrid grid = read_counter_grid(inquiry, columns, metrics_of({MetricFamily::cgroup}));
  const auto pods = pods_in(grid, inquiry, query);
  Table table = timed_table({{"usage", "%CPU", 1},
                             {"throttled", "%throttled", 1},
                             {"namespace", "namespace"},
                             {"pod", "pod"},
                             {"uid", "uid"}});
  for (size_t column = 0; column < grid.columns.size(); ++column) {
    for (const auto& [uid, pod] : pods) {
      const auto [usage, throttled] = load_of_pod(grid, pod, column);
      if (usage > 0.0)
        add_timed_row(table, grid.columns[column],
                      {*usage, times(throttled, 1), text_or_not(pod.names.name_space),
                       text_or_not(pod.names.pod), uid});
    }
  }
  return table;
}

Table namespace_table(const Inquiry& inquiry, const Query& query, const Columns& columns) {
  struct Sum {
    double usage = 0;
    std::optional<double> throttled;
    double pods = 0;
  };
  const CounterGrid grid = read_counter_grid(inquiry, columns, metrics_of({MetricFamily::cgroup}));
  const auto pods = pods_in(grid, inquiry, query);
  Table table = timed_table({{"usage", "%CPU", 1},
                             {"throttled", "%throttled", 1},
                             {"pods", "pods", 0},
                             {"namespace", "namespace"}});
  for (size_t column = 0; column < grid.columns.size(); ++column) {
    std::map<std::string, Sum> sums;
    for (const auto& [uid, pod] : pods) {
      const auto [usage, throttled] = load_of_pod(grid, pod, column);
      if (usage <= 0.0) continue;
      Sum& sum = sums[pod.names.name_space];
      sum = {sum.usage + usage.value_or(0), std::max(sum.throttled, throttled), sum.pods + 1};
    }
    for (const auto& [name, sum] : sums)
      add_timed_row(table, grid.columns[column],
                    {sum.usage, times(sum.throttled, 1), sum.pods, text_or_not(name)});
  }
  return table;
}

}  // namespace corescope
