// What an answer must say about the samples that it lacks, or that say less than they should.
#pragma once

#include <optional>

#include "analysis/query/query.h"
#include "analysis/reading/inquiry.h"
#include "analysis/waits/wait_window.h"

namespace corescope {

/// All stretches of one cause in a selection.
struct DegradedTime {
  DegradationCause cause = DegradationCause::other;
  WallInterval span;  ///< From the start of the first to the end of the last, within the selection.
  Nanos length{};     ///< The time in which it held on at least one of the selected CPUs.
  /// Bounds, since a stretch may lack a count, or reach beyond the selection.
  uint64_t least_samples = 0;
  std::optional<uint64_t> most_samples = 0;

  std::optional<uint64_t> samples() const {
    return most_samples == least_samples ? most_samples : std::nullopt;
  }
};

struct Caveats {
  std::vector<WallGap> losses;
  Nanos paused{};                      ///< On at least one of the selected CPUs.
  std::vector<DegradedTime> degraded;  ///< One for each cause that occurs, in the order of the causes.
  WaitCaveats waits;                   ///< Only from what has read waits.

  bool has_loss() const { return !losses.empty() || waits.has_loss(); }
};

/// On the query's CPUs and in its span without `except`, whatever threads and stacks it selects. Damage
/// counts once a read has found it, so ask after reading.
Caveats caveats_in(const Inquiry& inquiry, const Query& query, WallInterval except = {});

}  // namespace corescope
