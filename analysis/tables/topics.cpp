#include "analysis/tables/topics.h"

#include <fmt/ranges.h>

#include "analysis/tables/makers.h"
#include "formats/error.h"

namespace corescope {
namespace {

constexpr MetricSet kEachSecond = metric_set({Metric::cpu_idle});

constexpr auto kTopics = std::to_array<Topic>({
    {"cpu", "each CPU's time, as mpstat shows it", "cpu", "busy", kEachSecond, cpu_table},
    {"host", "the whole host, as vmstat shows it, with pressure and dying memory cgroups", "cpu", "runnable",
     kEachSecond, host_table},
    {"interrupts", "each interrupt line on each CPU, with its affinity", "interrupts", "rate",
     metric_set({Metric::interrupts}), interrupt_table},
    {"softirqs", "each softirq on each CPU", "softirqs", "rate", metric_set({Metric::softirqs}),
     softirq_table},
    {"frequency", "each CPU's clock, governor and C-states", "cpufreq", "mhz", kEachSecond, frequency_table},
    {"disks", "each disk's requests, latency and queue, as iostat shows them", "disks", "util",
     metric_set({Metric::disk_reads}), disk_table},
    {"cgroups", "each cgroup's usage, quota, throttling and cpuset", "cgroups", "usage", kEachSecond,
     cgroup_table},
    {"processes",
     "busy processes' writes, files and memory on each NUMA node",
     "processes",
     "write_bytes",
     {},
     process_table},
    {"threads", "busy threads' affinity and policy", "processes", "", {}, thread_table},
    {"numa", "each node's allocations that hit and missed", "numa", "misses", metric_set({Metric::numa_hit}),
     numa_table},
    {"counts", "the events of --count on each CPU, and instructions per cycle", "count", "rate",
     metric_set({Metric::event_count}), count_table},
    {"cache", "resctrl's cache occupancy", "resctrl", "bytes", metric_set({Metric::cache_occupancy}),
     cache_table},
    {"series", "the user's own series", "series", "value", metric_set({Metric::user_series}), series_table},
    {"marks", "kernel log lines and the user's marks", "kernel log", "", {}, mark_table},
    {"sched",
     "how long each thread ran, waited and was blocked, and behind whom",
     "sched",
     "wait_ms",
     {},
     sched_table},
    {"latency", "a histogram of run-queue latency", "sched", "", {}, latency_table},
    {"handlers", "how long hard and soft interrupts took", "irq", "total_ms", {}, handler_table},
    {"requests", "how long disk requests took", "block", "total_ms", {}, request_table},
});

/// Adds the seconds that have samples and no reading, but not the moments before the first and after the
/// last.
Columns with_sampled_seconds(const Recording& recording, WallInterval span, const Columns& read) {
  Columns columns;
  WallTime reached = span.start;
  const auto fill = [&](WallTime until) {
    if (until - reached < 500ms && !read.empty()) return;
    for (const Segment& segment : recording.segments()) {
      const WallInterval hole = segment.span.clipped_to({reached, until});
      if (segment.header().events.empty() || hole.empty()) continue;
      for (const WallInterval second : even_columns(hole, 1s)) {
        const bool continues = !columns.empty() &&
                               floor_to(columns.back().start, 1s) == floor_to(second.start, 1s) &&
                               read.empty();
        (continues ? columns.back() : columns.emplace_back(second)).end = second.end;
      }
      reached = hole.end;
    }
  };
  for (const WallInterval column : read) {
    fill(column.start);
    columns.push_back(column);
    reached = column.end;
  }
  fill(span.end);
  return columns;
}

Columns columns_for(const Recording& recording, const Query& query, const Topic& topic,
                    std::optional<Nanos> step) {
  if (topic.paced_by.none() && !step) return {query.span};
  if (step >= query.span.length()) return {query.span};
  constexpr int64_t kMostSteps = 10'000'000;
  if (step && query.span.length() / *step > kMostSteps)
    throw Error("that makes more than {} intervals; give a longer step or a shorter time", kMostSteps);
  if (step) return even_columns(query.span, *step);
  const Columns read = reading_columns(recording, query.span, topic.paced_by);
  return topic.source == "cpu" ? with_sampled_seconds(recording, query.span, read) : read;
}

}  // namespace

std::span<const Topic> all_topics() { return kTopics; }

const Topic& topic_named(std::string_view name) {
  const auto* const found = std::ranges::find(kTopics, name, &Topic::name);
  if (found != kTopics.end()) return *found;
  std::vector<std::string_view> names;
  std::ranges::transform(kTopics, std::back_inserter(names), &Topic::name);
  throw UsageError("there is no table '{}'; choose among {}", name, fmt::join(names, ", "));
}

void visit_topic(const Recording& recording, const Query& query, const Topic& topic,
                 std::optional<Nanos> step, const std::function<void(Table)>& visit) {
  constexpr ptrdiff_t kColumnsAtOnce = 300;
  const Columns columns = columns_for(recording, query, topic, step);
  auto next = columns.begin();
  do {
    const auto first = std::exchange(next, next + std::min(kColumnsAtOnce, columns.end() - next));
    visit(topic.make(recording, query, {first, next}));
  } while (next != columns.end());
}

std::string why_no_rows(const Recording& recording, const Query& query, const Topic& topic) {
  const std::string source(topic.source);
  const bool was_read = !unavailable_sources(recording, query.span).contains(source) &&
                        (recording.latest_header().facts.contains(source) ||
                         (topic.name == "marks" && recording.latest_header().facts.contains("counters")));
  return was_read ? "there was none in this selection"
                  : "there are no rows: " + why_unrecorded(recording, query.span, source);
}

Table summarise_topic(const Recording& recording, const Query& query, const Topic& topic) {
  Table table = topic.make(recording, query, {query.span});
  if (table.rows.empty()) table.notes.push_back(why_no_rows(recording, query, topic));
  return table;
}

Table hottest_rows(const Recording& recording, const Query& query, const Topic& topic,
                   std::optional<Nanos> step, size_t count) {
  Table hottest;
  visit_topic(recording, query, topic, step, [&](Table part) {
    // A few ticks at a recording's edge are easily all busy.
    const auto is_sliver = [&](const std::vector<TableValue>& row) {
      return std::get<WallTime>(row[1]) - std::get<WallTime>(row[0]) <
             std::min<Nanos>(1s, query.span.length()) / 3;
    };
    if (topic.name == "cpu") std::erase_if(part.rows, is_sliver);
    hottest.columns = std::move(part.columns);
    if (!part.notes.empty()) hottest.notes = std::move(part.notes);
    std::ranges::move(part.rows, std::back_inserter(hottest.rows));
    hottest.keep_largest(topic.heat, count);
  });
  return hottest;
}

}  // namespace corescope
