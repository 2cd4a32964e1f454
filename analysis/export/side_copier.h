#pragma once

#include "analysis/query/query.h"
#include "analysis/recording/recording.h"
#include "formats/model/readings.h"

namespace corescope {

/// The counters, marks and traced intervals of a selection, for a segment with another clock.
class SideCopier {
 public:
  SideCopier(const Recording& recording, const Query& query, ClockPair clock)
      : recording_(recording), query_(query), clock_(clock), read_until_(query.span.start) {}

  /// What begins before `time` and has not been taken yet.
  SideRecords take_before(MonoTime time);

 private:
  void read_more();
  void read_from(const Segment& segment, WallInterval chunk);

  const Recording& recording_;
  const Query& query_;
  ClockPair clock_;
  WallTime read_until_;
  SideRecords ahead_;
};

}  // namespace corescope
