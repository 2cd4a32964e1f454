#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/model/metrics.h"
#include "formats/model/time.h"

namespace corescope {

/// One counter. Those of no single CPU have the unknown one.
struct Series {
  Metric metric{};
  CpuId cpu = kUnknownCpu;
  std::string subject;  ///< The interrupt line, disk, cgroup, process or the like.
  std::string detail;   ///< A part of the subject, or more of its name.

  auto operator<=>(const Series&) const = default;
  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const Series& series) {
    return Hash::combine(std::move(hash), series.metric, series.cpu, series.subject, series.detail);
  }
};

/// In place of a node, for a process's memory on all of them.
inline constexpr std::string_view kUnknownNode = "unknown";

struct CounterValue {
  Series series;
  std::optional<uint64_t> number;  ///< Empty if unknown, as after a reset. 0 for a text.
  std::string text;
  bool operator==(const CounterValue&) const = default;
};

/// What some counters did over one interval, in the source's own whole units. Rates are for readers.
struct Reading {
  MonoInterval span;  ///< Stored to the millisecond.
  /// Of these metrics, a series with no value here did not grow or did not exist. Of others, it was not read.
  MetricSet complete;
  std::vector<CounterValue> values;

  void add(Series series, std::optional<uint64_t> number) {
    values.push_back({std::move(series), number, {}});
  }
  void add_text(Series series, std::string text) {
    values.push_back({std::move(series), 0, std::move(text)});
  }
  bool operator==(const Reading&) const = default;
};

/// Calls `visit` with the path of the cgroup of each value that has one.
template <class Visit>
void for_each_cgroup(const std::vector<Reading>& readings, const Visit& visit) {
  const MetricSet of_cgroups = metrics_of({MetricFamily::cgroup});
  for (const Reading& reading : readings) {
    for (const CounterValue& value : reading.values) {
      if (of_cgroups[index_of(value.series.metric)]) visit(value.series.subject);
    }
  }
}

/// A reading or an interval is stored at most this long after any time that it covers.
inline constexpr Nanos kLatestArrival = 65s;

enum class MarkSource : uint8_t {
  user = 0,
  kernel = 1,
  recorder = 2,
  other = 3,  ///< Only a later release knows it.
};

struct MarkSourceRow {
  MarkSource value;
  std::string_view name;
};
inline constexpr auto kMarkSourceTable = std::to_array<MarkSourceRow>({
    {MarkSource::user, "user"},
    {MarkSource::kernel, "kernel"},
    {MarkSource::recorder, "recorder"},
    {MarkSource::other, "other"},
});
static_assert(is_indexed_by_value(kMarkSourceTable));

inline constexpr auto kMarkSourceNames = names_in(kMarkSourceTable);
inline constexpr size_t kMaxMarkBytes = 1024;

struct Mark {
  MonoTime time;
  MarkSource source = MarkSource::user;
  uint8_t level = 6;  ///< As in syslog: 0 is the gravest.
  std::string text;
  bool operator==(const Mark&) const = default;
};

/// An interval stores the number in four bits.
enum class TraceKind : uint8_t {
  run = 0,
  wait = 1,     ///< Runnable, in the CPU's queue.
  sleep = 2,    ///< Off the CPU of its own will. The CPU is the one that it left.
  blocked = 3,  ///< The same, and not to be interrupted: mostly for I/O.
  hardirq = 4,
  softirq = 5,
  request = 6,  ///< Of a disk, from issue to completion.
  lost = 7,     ///< Events were dropped here.
};

struct TraceKindRow {
  TraceKind value;
  std::string_view name;
  bool is_of_thread;  ///< Its number and its name are a thread's.
  bool is_of_cpu;     ///< Otherwise it concerns a selection whatever CPUs that has.
};
inline constexpr auto kTraceKindTable = std::to_array<TraceKindRow>({
    {TraceKind::run, "run", true, true},
    {TraceKind::wait, "wait", true, true},
    {TraceKind::sleep, "sleep", true, true},
    {TraceKind::blocked, "blocked", true, true},
    {TraceKind::hardirq, "hardirq", false, true},
    {TraceKind::softirq, "softirq", false, true},
    {TraceKind::request, "request", false, false},
    {TraceKind::lost, "lost", false, false},
});
static_assert(is_indexed_by_value(kTraceKindTable));

inline constexpr auto kTraceKindNames = names_in(kTraceKindTable);
constexpr bool is_of_thread(TraceKind kind) { return kTraceKindTable[index_of(kind)].is_of_thread; }
constexpr bool is_of_cpu(TraceKind kind) { return kTraceKindTable[index_of(kind)].is_of_cpu; }

/// An interval between two tracepoints. A long one is stored in pieces.
struct TraceInterval {
  TraceKind kind = TraceKind::run;
  CpuId cpu{};
  MonoInterval span;   ///< Stored to the microsecond.
  int32_t number = 0;  ///< A thread, an interrupt line or a request's bytes.
  std::string name;
  bool is_open = false;  ///< Another piece follows.
  bool operator==(const TraceInterval&) const = default;
};

/// All that a block holds beside samples. Its times may lie before the block.
struct SideRecords {
  std::vector<Reading> readings;
  std::vector<Mark> marks;
  std::vector<TraceInterval> intervals;

  bool empty() const { return readings.empty() && marks.empty() && intervals.empty(); }
};

}  // namespace corescope
