#include "recorder/control/overhead_governor.h"

#include <algorithm>
#include <utility>

namespace corescope {
namespace {

constexpr Nanos kWindow = 1s;
/// Reading a large program's tables takes one costly moment, which is no reason to give up its stacks.
constexpr int kWindowsToAct = 3;
/// A step back may double the cost, or more.
constexpr double kCalmShare = 0.3;

}  // namespace

OverheadGovernor::OverheadGovernor(const SamplingPlan& wanted, double limit)
    : steps_{wanted}, limit_(limit) {}

void OverheadGovernor::plan_steps(bool keeps_copies) {
  steps_.resize(1);
  SamplingPlan plan = steps_.front();
  if (!keeps_copies) plan.stack_bytes = 0;
  if (plan != steps_.front()) steps_.push_back(plan);
  // Below ten samples a second there would be no spike left to see.
  constexpr double kLowestFrequency = 10;
  while (plan.frequency / 2 >= kLowestFrequency) {
    plan.frequency /= 2;
    plan.count *= 2;
    steps_.push_back(plan);
  }
}

std::optional<SamplingPlan> OverheadGovernor::update(MonoTime now, Nanos cpu_time, bool sees_languages) {
  if (now < window_end_) return std::nullopt;
  const auto start = std::exchange(window_start_, now);
  // A window that was closed a little late does not delay those after it.
  window_end_ = start ? std::max(window_end_ + kWindow, now + kWindow / 2) : now + kWindow;
  const Nanos used = cpu_time - std::exchange(window_cpu_time_, cpu_time);
  if (!start) return std::nullopt;

  const double load = ratio(used, now - *start);
  windows_over_ = load > limit_ ? windows_over_ + 1 : 0;
  if (load > limit_ * kCalmShare) calm_since_ = now;
  if (now < resting_until_) return std::nullopt;
  const bool needs_copies = sees_languages && steps_[step_].stack_bytes != steps_.front().stack_bytes;
  if (step_ == 0 || needs_copies) plan_steps(sees_languages);
  step_ = step_before_ = std::min(step_, steps_.size() - 1);
  if (needs_copies) return steps_[step_];
  if (windows_over_ >= kWindowsToAct && step_ + 1 < steps_.size()) {
    windows_over_ = 0;
    const auto restored_at = std::exchange(restored_at_, std::nullopt);
    if (restored_at)
      calm_needed_ = now - *restored_at < calm_needed_ ? std::min<Nanos>(2 * calm_needed_, 30min) : 30s;
    return steps_[++step_];
  }
  if (step_ == 0 || now - calm_since_ < calm_needed_) return std::nullopt;
  restored_at_ = calm_since_ = now;
  return steps_[--step_];
}

void OverheadGovernor::take_back() {
  constexpr Nanos kRest = 1min;
  step_ = step_before_;
  resting_until_ = window_start_.value_or(MonoTime()) + kRest;
}

}  // namespace corescope
