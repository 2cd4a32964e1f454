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

/// A reading or an interval is stored at most this long after any time that it covers.
inline constexpr Nanos kLatestArrival = 65s;

/// The values are stored.
enum class MarkSource : uint8_t { user, kernel, recorder };
inline constexpr std::array<std::string_view, 3> kMarkSourceNames = {"user", "kernel", "recorder"};
inline constexpr size_t kMaxMarkBytes = 1024;

struct Mark {
  MonoTime time;
  MarkSource source = MarkSource::user;
  uint8_t level = 6;  ///< As in syslog: 0 is the gravest.
  std::string text;
  bool operator==(const Mark&) const = default;
};

/// The values are stored.
enum class TraceKind : uint8_t {
  run,
  wait,     ///< Runnable, in the CPU's queue.
  sleep,    ///< Off the CPU of its own will. The CPU is the one that it left.
  blocked,  ///< The same, and not to be interrupted: mostly for I/O.
  hardirq,
  softirq,
  request,  ///< Of a disk, from issue to completion.
  lost,     ///< Events were dropped here.
};
inline constexpr std::array<std::string_view, 8> kTraceKindNames = {
    "run", "wait", "sleep", "blocked", "hardirq", "softirq", "request", "lost"};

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
