#pragma once

#include "analysis/explain/notable.h"
#include "cli/follower/spike_ledger.h"

namespace corescope {

/// So much of a recording's end is searched at each look, and is its own baseline.
inline constexpr Nanos kTailLength = 1min;

/// What no earlier look has given.
struct SpikeNews {
  /// False if there is no new time, or too little time yet.
  bool was_searched = false;
  std::vector<Spike> spikes;
  std::vector<Cause> incidents;  ///< The notable ones.
  /// What those were judged against. It is there if there are any.
  std::optional<Recording> history;
};

/// Finds the spikes at the end of a growing recording, and gives each once. A look searches only the last
/// minute. What is notable there is then held against the hours before, whose searches are kept.
class LiveSearch {
 public:
  /// What began before `since` is no news.
  explicit LiveSearch(WallTime since) : since_(since), searched_until_(since) {}

  /// The next look reads from about this time on.
  WallTime needs_from() const { return searched_until_ - kTailLength; }
  /// `history` is called only if something may be notable.
  SpikeNews look(const Inquiry& tail, const std::function<Recording()>& history,
                 std::span<const HookRun> hooks);
  /// For when the clock is stepped.
  void shift(Nanos by);

 private:
  bool is_news(const Spike& spike, WallInterval window) const;
  bool is_told(const Cause& incident);
  std::vector<Spike> uncounted(std::span<const Spike> spikes, WallInterval window,
                               std::span<const HookRun> hooks);
  std::vector<Cause> candidates(std::span<const Spike> spikes, WallInterval window,
                                std::span<const HookRun> hooks);

  WallTime since_;
  WallTime searched_until_;
  /// The hours before have many new jobs too, so asking them about each would only cost time.
  WallTime restless_until_ = since_;
  SpikeLedger counted_running_{0s}, counted_waiting_{0s};
  /// An incident may pause for a moment.
  SpikeLedger told_{2s};
  /// Those that were held against the history.
  SpikeLedger judged_{0s};
};

}  // namespace corescope
