#pragma once

#include <optional>

#include "analysis/counters/traces.h"
#include "analysis/replay/ticks.h"

namespace corescope {

enum class TurnState : uint8_t {
  run,
  idle,
  wait,  ///< Of a thread in the CPU's queue, beside the CPU's own turns.
  no_ticks,
  lost,
  not_recorded,
};
inline constexpr std::array<std::string_view, 6> kTurnStateNames = {"run",      "idle", "wait",
                                                                    "no_ticks", "lost", "not_recorded"};

/// A time in which a CPU did one thing.
struct Turn {
  CpuId cpu{};
  WallInterval span;
  TurnState state = TurnState::run;
  /// The thread's switches were traced. Otherwise the ends are right to a tick.
  bool is_exact = false;
  NamedThread thread;
  uint32_t samples = 0;
  /// The commonest stack of its commonest innermost function, and that function's samples.
  std::optional<uint32_t> stack;
  uint32_t function_samples = 0;
  SampleKind kind = SampleKind::idle;
  std::string behind;  ///< Of a wait: the thread that ran longest meanwhile.
};

/// The turns of the query's CPUs in order of their start. `series` holds all their ticks.
std::vector<Turn> build_turns(const Inquiry& inquiry, const Query& query, const TickSeries& series);

}  // namespace corescope
