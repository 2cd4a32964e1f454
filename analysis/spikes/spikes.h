#pragma once

#include "analysis/counters/marks.h"
#include "analysis/query/query.h"

namespace corescope {

enum class SpikePattern : uint8_t {
  saturated,  ///< Busy for a second or more.
  burst,      ///< Busy for less.
  kernel,     ///< More time in the kernel, at much the same load.
  softirq,
  stack_change,  ///< Other code, at much the same load.
  hopping,       ///< One hot thread, on several CPUs in turn.
  stall,         ///< Ticks were due and none came.
};
inline constexpr std::array<std::string_view, 7> kSpikePatternNames = {
    "saturated", "burst", "kernel", "softirq", "stack_change", "hopping", "stall"};

struct Spike {
  SpikePattern pattern = SpikePattern::burst;
  WallInterval span;
  CpuId cpu{};              ///< Of several, the one with most of it.
  std::vector<CpuId> cpus;  ///< Ascending.
  /// Of its ticks, those that make the pattern; and the same at other times.
  double share = 0;
  double usual = 0;
  std::optional<double> others_busy;  ///< The mean of the other CPUs meanwhile.
  /// What ran most, or in a stall last. Texts are printable, and empty if unknown.
  SampleKind kind = SampleKind::idle;
  Pid pid = -1;
  Pid tid = -1;
  std::string process, comm, function;
  /// It lasts for nearly all that was looked at, and so ranks last.
  bool is_constant = false;
  /// The CPU seconds that it added or changed, counting less on a busy machine.
  double score = 0;
  std::optional<size_t> group;
  std::vector<WallMark> marks;

  /// That of its samples, or "stall".
  std::string_view kind_name() const {
    return pattern == SpikePattern::stall ? "stall" : kSampleKindNames[index_of(kind)];
  }
  /// "kernel 100%, usually 2%".
  std::string describe_shares() const;
};

/// Three or more spikes of one pattern, process and function.
struct SpikeGroup {
  std::vector<size_t> members;  ///< Places among the spikes, in time order.
  std::optional<Nanos> period;  ///< Empty if they are irregular.
};

inline constexpr Nanos kSpikeContext = 150s;

struct SpikeReport {
  std::vector<Spike> spikes;  ///< The most notable first.
  std::vector<SpikeGroup> groups;
  /// What could not be looked for, and why.
  std::vector<Note> notes;
};

/// Those that overlap the query. The minutes around it serve as their baseline, up to `context` on each side.
SpikeReport find_spikes(const Inquiry& inquiry, const Query& query, Nanos context = kSpikeContext);

/// The query on the spike's CPUs and time, and for a hopping thread on that thread.
Query query_of(const Spike& spike, Query query);

}  // namespace corescope
