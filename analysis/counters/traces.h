#pragma once

#include <map>
#include <span>
#include <vector>

#include "analysis/query/query.h"
#include "analysis/reading/inquiry.h"
#include "formats/model/readings.h"

namespace corescope {

/// A traced interval, with its stored pieces joined.
struct Trace {
  TraceKind kind = TraceKind::run;
  CpuId cpu{};
  WallInterval span;
  int32_t number = 0;
  std::string name;
};

/// Those of the query's CPUs that overlap its span, in order of their start. Disks belong to no CPU.
std::vector<Trace> read_traces(const Inquiry& inquiry, const Query& query);

struct TraceTally {
  uint64_t count = 0;
  Nanos total{};  ///< Within the selection.
  Nanos longest{};
  WallTime longest_start;
  /// Of waits: how long each thread, by number and name, ran meanwhile.
  std::map<std::pair<int32_t, std::string>, Nanos> behind;
  /// Entry N counts those of less than 2^N µs, and not in an earlier entry.
  std::array<uint64_t, 32> histogram{};

  /// "ffmpeg 812", the one that ran longest; empty if there is none.
  std::string mostly_behind() const;
};

struct TraceOwner {
  TraceKind kind = TraceKind::run;
  CpuId cpu{};
  int32_t number = 0;  ///< 0 for a disk.
  std::string name;
  auto operator<=>(const TraceOwner&) const = default;
};

/// Takes little memory, however long the selection.
std::map<TraceOwner, TraceTally> tally_traces(const Inquiry& inquiry, const Query& query);

}  // namespace corescope
