#pragma once

#include <optional>
#include <vector>

#include "recorder/events/event_attributes.h"

namespace corescope {

/// Keeps the CPU time that samples cost the recorder under a share of the machine: first by giving up stack
/// copies for frame pointers, then by halving the rate. It goes back a step after a calm spell, which doubles
/// each time that going back was a mistake.
class OverheadGovernor {
 public:
  /// `limit` is in CPUs: 0.5 is half of one.
  OverheadGovernor(const SamplingPlan& wanted, double limit);

  /// Takes the total of that time, a few times a second. Returns a plan if it should change.
  /// While it `sees_languages`, only the rate is lowered, since frame pointers would lose all of their
  /// frames.
  std::optional<SamplingPlan> update(MonoTime now, Nanos cpu_time, bool sees_languages = false);

  /// The plan that `update` has just returned could not be put in place. It is not tried again for a while.
  void take_back();

  bool is_reduced() const { return step_ != 0; }

 private:
  void plan_steps(bool keeps_copies);

  std::vector<SamplingPlan> steps_;
  double limit_;
  size_t step_ = 0;
  size_t step_before_ = 0;
  MonoTime resting_until_;
  std::optional<MonoTime> window_start_;
  MonoTime window_end_;
  Nanos window_cpu_time_{};
  int windows_over_ = 0;
  MonoTime calm_since_;
  std::optional<MonoTime> restored_at_;
  Nanos calm_needed_ = 30s;
};

}  // namespace corescope
