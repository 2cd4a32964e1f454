#pragma once

#include "analysis/query/query.h"
#include "analysis/reading/inquiry.h"
#include "formats/model/readings.h"

namespace corescope {

/// The counters, marks and traced intervals of a selection, for a segment with another clock.
class SideCopier {
 public:
  SideCopier(const Inquiry& inquiry, const Query& query, ClockPair clock)
      : inquiry_(inquiry), query_(query), clock_(clock), chunks_(inquiry.chunks_of(query.span, 60s)) {}

  /// What begins before `time` and has not been taken yet.
  SideRecords take_before(MonoTime time);
  /// When the earliest record that has not been taken begins; empty if there is none.
  std::optional<MonoTime> next_start();

 private:
  void read_more();
  void read_from(const Segment& segment, WallInterval chunk);

  const Inquiry& inquiry_;
  const Query& query_;
  ClockPair clock_;
  std::vector<WallInterval> chunks_;
  size_t next_chunk_ = 0;
  SideRecords ahead_;
};

}  // namespace corescope
