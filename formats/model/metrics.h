#pragma once

#include <array>
#include <bitset>
#include <initializer_list>
#include <string_view>

#include "formats/model/ids.h"

namespace corescope {

/// What a counter measures. The values are stored; docs/format.md gives each one's unit and subject.
enum class Metric : uint8_t {
  cpu_usr,
  cpu_nice,
  cpu_sys,
  cpu_iowait,
  cpu_irq,
  cpu_soft,
  cpu_steal,
  cpu_guest,
  cpu_gnice,
  cpu_idle,
  cpu_total,  ///< What the ten above are shares of, where that is not their sum.
  interrupts,
  softirqs,
  queue_wait,
  timeslices,
  idle_state,
  aperf,
  mperf,
  tsc,
  switches,
  pressure,
  numa_hit,
  numa_miss,
  disk_reads,
  disk_read_time,
  disk_writes,
  disk_write_time,
  disk_busy_time,
  disk_queue_time,
  cgroup_usage,
  cgroup_throttled,
  cgroup_throttles,
  write_calls,
  write_bytes,
  file_bytes,
  event_count,
  // Levels.
  frequency,
  max_frequency,
  runnable,
  blocked,
  cgroup_quota,
  cgroup_period,
  memcg_live,
  memcg_dying,
  process_memory,
  cache_occupancy,
  user_series,  ///< The bits of a double.
  // Texts.
  irq_affinity,
  governor,
  cgroup_cpuset,
  thread_affinity,
  thread_policy,
  unavailable,  ///< Why the source that is its subject gives nothing.
};
inline constexpr size_t kMetrics = index_of(Metric::unavailable) + 1;
inline constexpr size_t kCpuTimes = index_of(Metric::cpu_total);
inline constexpr std::array<std::string_view, kCpuTimes> kCpuTimeNames = {
    "usr", "nice", "sys", "iowait", "irq", "soft", "steal", "guest", "gnice", "idle"};

/// Its values say how much it grew. Those of the others say what it was.
constexpr bool is_growth(Metric metric) { return metric < Metric::frequency; }
constexpr bool is_text(Metric metric) { return metric >= Metric::irq_affinity; }

using MetricSet = std::bitset<kMetrics>;

constexpr MetricSet metric_set(std::initializer_list<Metric> metrics) {
  uint64_t bits = 0;
  for (const Metric metric : metrics) bits |= uint64_t{1} << index_of(metric);
  return {bits};
}

/// With both ends.
constexpr MetricSet metric_range(Metric first, Metric last) {
  return {(uint64_t{2} << index_of(last)) - (uint64_t{1} << index_of(first))};
}

inline constexpr MetricSet kCpuTimeMetrics = metric_range(Metric::cpu_usr, Metric::cpu_total);

}  // namespace corescope
