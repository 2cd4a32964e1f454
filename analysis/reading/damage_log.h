#pragma once

#include <mutex>
#include <set>
#include <tuple>
#include <vector>

#include "analysis/recording/recording.h"

namespace corescope {

/// The damage that the reads of one question have found. Any thread may use it.
class DamageLog {
 public:
  /// `warn` hears once of each damage that opening the recording had not found. It may be empty.
  DamageLog(const Recording& recording, NoteSink warn);

  void add(const Segment& segment, const Damage& damage);
  /// In an order that does not depend on which thread found what first.
  std::vector<WallGap> gaps(WallInterval span) const;
  std::vector<Note> notes() const;
  bool has_any_in(const Segment& segment) const;

 private:
  const Recording& recording_;
  NoteSink warn_;
  mutable std::mutex mutex_;
  std::set<Note> notes_;
  std::set<std::tuple<WallTime, WallTime, CpuId, GapReason, uint64_t>> gaps_;
  std::set<const Segment*> segments_;
};

}  // namespace corescope
