#pragma once

#include <memory>
#include <thread>

#include "cli/follower/follower_options.h"
#include "cli/follower/shared_state.h"

namespace corescope {

/// The recorder's end of its follower: the process that reads the folder as it is written, and that does all
/// which needs analysis/. It ends with this object, or with this process, however that ends.
class FollowerProcess {
 public:
  /// Forks, so call it before any thread is started. Throws if the port for metrics cannot be had.
  explicit FollowerProcess(const FollowerOptions& options);
  FollowerProcess(const FollowerProcess&) = delete;
  ~FollowerProcess();

  /// Empty without metrics.
  const std::string& metrics_url() const { return metrics_url_; }

  /// The segments up to `sequence` will grow no more. The follower does nothing before the first call. It
  /// never blocks, and any thread may call it.
  void tell_finished(uint64_t sequence) const;
  /// From now on, the follower's death is warned of. This starts a thread, which takes the caller's CPUs.
  void watch();

 private:
  std::shared_ptr<FollowerState> state_;
  std::string metrics_url_;
  File channel_;
  Pid pid_ = -1;
  std::jthread watcher_;
};

}  // namespace corescope
