#pragma once

#include "cli/follower/hook_runner.h"
#include "cli/follower/live_search.h"
#include "cli/follower/metrics/metrics_page.h"
#include "cli/follower/metrics/recording_tally.h"
#include "cli/follower/metrics/spike_counts.h"
#include "cli/follower/recent_segments.h"

namespace corescope {

/// Looks at the end of a growing recording, and passes on what is new: to the hook, the metrics and
/// retention.
class LiveWorker {
 public:
  /// Time before `since` is no news.
  LiveWorker(const FollowerOptions& options, FollowerState& state, WallTime since);

  /// Returns the number of notable incidents that it found. Trouble is counted and warned of, and not thrown.
  size_t look();
  MetricsPage& page() { return page_; }

 private:
  void open_tail(std::span<const SegmentFile> files);
  void pass_on(const SpikeNews& news);
  void note_failure(const Error& error);

  const FollowerOptions& options_;
  std::unique_ptr<HookRunner> hook_;
  MetricsPage page_;
  std::optional<Recording> tail_;
  LiveSearch search_;
  RecordingTally tally_;
  SpikeCounts spikes_;
  bool has_searched_ = false;
  uint64_t failures_ = 0;
  uint64_t failures_in_a_row_ = 0;
};

/// Looks every few seconds and serves `port`, if that is open, until the process is killed.
[[noreturn]] void follow_live(const FollowerOptions& options, HttpPort port, FollowerState& state);

}  // namespace corescope
