#pragma once

#include <deque>

#include "analysis/query/query.h"
#include "analysis/reading/inquiry.h"
#include "formats/model/name_copier.h"

namespace corescope {

/// The waits of a selection, for a segment with another clock and other names. Those that cross its edges
/// stay whole.
class WaitCopier {
 public:
  WaitCopier(const Inquiry& inquiry, const Query& query, ClockPair clock, DictionaryBuilder& names,
             SourceLines& lines)
      : inquiry_(inquiry), query_(query), clock_(clock), names_(names), lines_(lines) {}

  /// What ends before `time` and has not been taken yet. The last call, with the largest time, also gives the
  /// waits that have not ended.
  WaitRecords take_before(MonoTime time);

 private:
  void read_from(const Segment& segment);

  const Inquiry& inquiry_;
  const Query& query_;
  ClockPair clock_;
  DictionaryBuilder& names_;
  SourceLines& lines_;
  size_t next_segment_ = 0;
  bool has_left_out_ = false;
  std::deque<ThreadWait> ahead_;  ///< By their ends.
  std::deque<std::pair<MonoTime, WaitLosses>> losses_;
  /// By thread and by start, on the clock of their own segment.
  std::map<std::pair<Pid, MonoTime>, ThreadWait> open_;
};

}  // namespace corescope
