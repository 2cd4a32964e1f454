#pragma once

#include <stop_token>
#include <vector>

#include "analysis/query/query.h"
#include "analysis/reading/inquiry.h"
#include "analysis/recording/named_thread.h"
#include "formats/model/flame_tree.h"
#include "formats/model/stack_paths.h"

namespace corescope {

struct Tick {
  WallTime time;
  CpuId cpu{};
  uint32_t thread = 0;
  uint32_t stack = 0;
  SampleKind kind = SampleKind::idle;
  bool matches = false;  ///< The query's threads, stacks and kinds.
};

/// Single samples with their names, for views that keep the order of time.
struct TickSeries {
  std::vector<Tick> ticks;  ///< By CPU, and then by time.
  std::vector<NamedThread> threads;
  StackPaths stacks;  ///< Their frames are numbers of names.
  std::vector<FlameName> names;
  Nanos period{};  ///< 0 if the event has none.
  bool samples_idle = false;
  /// The ticks are those that a clock would have given for the weights of the samples.
  bool is_from_weights = false;
  /// There were too many, so there are none.
  bool is_too_long = false;
};

inline constexpr size_t kMostTicks = 200'000;

enum class TickChoice : uint8_t { all, matching };

/// Those of the query's CPUs, time and event.
TickSeries read_ticks(const Inquiry& inquiry, const Query& query, TickChoice choice);

}  // namespace corescope
