#pragma once

#include <map>

#include "analysis/replay/ticks.h"

namespace corescope {

/// Kernel paths that the checks know by their functions.
enum class CodePath : uint8_t { syncing, writing, walking_memcgs };
inline constexpr size_t kCodePaths = 3;
/// An RE2 of the functions that mark it.
std::string_view pattern_of(CodePath path);

struct TickCounts {
  uint64_t all = 0;  ///< Idle ones too.
  uint64_t busy = 0;
  uint64_t softirq = 0;
  uint64_t matching = 0;
  std::array<uint64_t, kCodePaths> in_path{};  ///< Of the matching ones.

  uint64_t in(CodePath path) const { return in_path[index_of(path)]; }
  void operator+=(const TickCounts& other);
};

struct SurveyTimes {
  WallInterval selected, focus;
  WallInterval window, unusual;  ///< What is usual lies within the first and outside the second.
};

struct SurveyCounts {
  TickCounts selected, focus, usual;
  /// The times of the first and the last of these ticks in the whole window.
  WallTime first = WallTime::max(), last = WallTime::min();

  void operator+=(const SurveyCounts& other);
};

struct CoreSurvey {
  SurveyCounts sum;
  std::map<NamedThread, SurveyCounts> threads;  ///< Those that were busy.
  SurveyCounts idle;
};

/// Who ran on each of the query's CPUs, in one pass and with no tree of stacks.
std::map<CpuId, CoreSurvey> survey_cores(const Inquiry& inquiry, Query query, const SurveyTimes& times);

}  // namespace corescope
