#pragma once

#include "analysis/replay/turns.h"

namespace corescope {

/// The stacks of one core, or of one thread on any core, in the order of time.
struct StackTimeline {
  TickSeries series;  ///< Only the ticks that match, by time.
  std::vector<Turn> turns;
};

/// Of the query's thread if it names one, and otherwise of its first CPU.
StackTimeline read_stack_timeline(const Inquiry& inquiry, Query query);

/// A frame that some ticks in a row share, with all below it. Depth 0 is their thread.
struct TimelineBox {
  uint32_t tick = 0;  ///< The first.
  uint32_t depth = 0;
  WallInterval span;
  uint32_t name = UINT32_MAX;  ///< None for the thread.
};

/// Where ticks lie closer than `pixel`, one stands for those after it.
std::vector<TimelineBox> lay_out_timeline(const TickSeries& series, WallInterval view, Nanos pixel);

}  // namespace corescope
