#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <stop_token>
#include <vector>

#include "analysis/reading/damage_log.h"
#include "analysis/recording/recording.h"

namespace corescope {

/// Ends a question that nobody waits for any more. It is no `Error`, so nothing takes it for damage.
struct Cancelled : std::exception {
  const char* what() const noexcept override { return "the call was cancelled"; }
};

/// The reading of a recording for one question. It starts with no knowledge of damage, so that no answer
/// depends on an earlier one. Once `stop` is requested, its reads throw `Cancelled`. Any thread may use it.
class Inquiry {
 public:
  explicit Inquiry(const Recording& recording, NoteSink warn = {}, std::stop_token stop = {})
      : recording(recording), stop(std::move(stop)), damage_(recording, std::move(warn)) {}

  /// Calls `work` for each segment that overlaps `span`, on several threads. A segment that has been deleted
  /// or cannot be read gives a warning, and counts as lost.
  void for_each_segment(WallInterval span, const std::function<void(const Segment&)>& work) const;
  /// The same for one segment, on this thread.
  void read_segment(const Segment& segment, const std::function<void()>& work) const;
  void throw_if_stopped() const;

  /// It holds at least what samples before `until` use.
  std::shared_ptr<const Dictionary> dictionary(const Segment& segment, WallTime until,
                                               bool shows_interpreter) const;
  std::shared_ptr<const Summary> summary(const Segment& segment, Nanos step) const;
  /// The names of the cgroups that samples, waits and counters in `span` have. `workload_of` looks a path up
  /// in them. A `NamedThread` and a dictionary have theirs already.
  StoredWorkloads workloads(WallInterval span) const;

  DamageSink damage_sink(const Segment& segment) const;
  const DamageLog& damage() const { return damage_; }
  /// The recording's, and those that the reads so far have found. So ask after reading that time.
  std::vector<WallGap> gaps(WallInterval span) const;
  /// Reads the samples of `span` only to find their damage, for an answer that must state it first.
  void find_damage(WallInterval span) const;

  /// `span` in consecutive parts, cut between blocks about every `length`. However long it is, there are no
  /// more parts than blocks.
  std::vector<WallInterval> chunks_of(WallInterval span, Nanos length) const;

  const Recording& recording;
  const std::stop_token stop;

 private:
  mutable DamageLog damage_;
};

}  // namespace corescope
