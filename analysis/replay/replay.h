#pragma once

#include "analysis/counters/marks.h"
#include "analysis/replay/turns.h"
#include "formats/text/table.h"

namespace corescope {

/// What some CPUs did in a short time, in order.
struct Replay {
  TickSeries series;
  std::vector<Turn> turns;
  std::vector<WallMark> marks;
  /// The seconds' CPU times, and the interrupts and softirqs that fired most.
  Table times, interrupts, softirqs;
  std::vector<Note> notes;

  /// Empty if the turn had no tick.
  std::vector<std::string> stack_of(const Turn& turn, size_t innermost = SIZE_MAX) const;
};

/// Throws if the selection has too many ticks.
Replay build_replay(const Inquiry& inquiry, const Query& query);

/// Leaves the `count` longest turns in their order, and a note of what went.
void keep_longest_turns(Replay& replay, size_t count);

}  // namespace corescope
