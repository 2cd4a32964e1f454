#pragma once

#include <mutex>
#include <thread>

#include "analysis/explain/notable.h"
#include "cli/follower/follower_options.h"
#include "cli/follower/shared_state.h"

namespace corescope {

/// The absolute path of `program`, which is sought in PATH if it has no slash. Throws if it cannot be run.
std::string find_hook_program(const std::string& program);

enum class HookResult : uint8_t { ok, failed, timed_out, suppressed };
inline constexpr std::array<std::string_view, 4> kHookResultNames = {"ok", "failed", "timed_out",
                                                                     "suppressed"};
using HookCounts = std::array<uint64_t, kHookResultNames.size()>;

/// Calls the hook within its limits, and waits for each call on a thread of its own.
class HookRunner {
 public:
  HookRunner(HookOptions options, FollowerState& state, WarningSink warn)
      : options_(std::move(options)), state_(state), warn_(std::move(warn)) {}

  /// `input` is called only if the limits allow a call, with the number that they have forbidden since the
  /// last. `subject` is what a warning calls the incident. A brief one does not get the last call of a burst,
  /// so that noise cannot use up what a real incident needs.
  void call(MonoTime now, const std::string& subject, bool is_brief,
            const std::function<std::string(uint64_t)>& input);

  // Any thread may ask these.
  HookCounts counts() const;
  /// The calls of the last minutes.
  std::vector<HookRun> runs() const;

 private:
  struct Call {
    HookRun run;
    bool is_over = false;
  };

  /// The slot for a call, if one may start.
  std::optional<size_t> admit(MonoTime now, bool is_brief);
  void await(size_t slot, Pid pid, Call& call, const std::stop_token& stop);
  void count(HookResult result, const std::string& warning);

  HookOptions options_;
  FollowerState& state_;
  WarningSink warn_;
  /// When the whole burst is allowed again.
  MonoTime recovered_at_;
  uint64_t untold_ = 0;

  mutable std::mutex mutex_;
  HookCounts counts_{};
  std::vector<std::shared_ptr<Call>> calls_;
  std::array<std::jthread, kMostRunningHooks> waiters_;
};

}  // namespace corescope
