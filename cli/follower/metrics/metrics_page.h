#pragma once

#include <mutex>

#include "cli/follower/hook_runner.h"
#include "cli/follower/metrics/peak_log.h"

namespace corescope {

/// What a scrape gets. The looks at the recording leave their figures here, so that no scrape waits for one.
class MetricsPage {
 public:
  /// `hook` may be null.
  MetricsPage(const FollowerState& state, const HookRunner* hook) : state_(state), hook_(hook) {}

  /// `has_grown` says that the look found new time in the recording.
  void publish(std::string figures, std::optional<CorePeak> peak, bool has_grown);
  /// At /metrics, for ever.
  void serve(HttpPort port);

 private:
  std::string text_for(const std::string& asker);

  const FollowerState& state_;
  const HookRunner* hook_;
  std::mutex mutex_;
  std::string figures_;
  PeakLog peaks_;
  MonoTime grown_at_ = std::chrono::steady_clock::now();
};

}  // namespace corescope
