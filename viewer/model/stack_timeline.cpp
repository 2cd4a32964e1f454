#include "viewer/model/stack_timeline.h"

#include <algorithm>
#include <set>

namespace corescope {

StackTimeline read_stack_timeline(const Inquiry& inquiry, Query query) {
  const bool of_thread = query.tids.size() == 1;
  if (!of_thread) query.cpus = {query.cpus.empty() ? inquiry.recording.cpus().front() : query.cpus.front()};
  StackTimeline timeline{read_ticks(inquiry, query, TickChoice::matching), {}};
  std::ranges::stable_sort(timeline.series.ticks, {}, &Tick::time);
  if (of_thread) {
    std::set<CpuId> cpus;
    for (const Tick& tick : timeline.series.ticks) cpus.insert(tick.cpu);
    if (!cpus.empty()) query.cpus.assign(cpus.begin(), cpus.end());
  }
  if (const TickSeries all = read_ticks(inquiry, query, TickChoice::all); !all.is_too_long)
    timeline.turns = build_turns(inquiry, query, all);
  if (of_thread)
    std::erase_if(timeline.turns, [&](const Turn& turn) { return turn.thread.tid != query.tids.front(); });
  return timeline;
}

std::vector<TimelineBox> lay_out_timeline(const TickSeries& series, WallInterval view, Nanos pixel) {
  constexpr size_t kMostBoxes = 200'000;
  const Nanos length = std::max(series.period == 0ns ? 3 * pixel : series.period, pixel);
  std::vector<TimelineBox> boxes;
  std::vector<size_t> open;  // The latest box at each depth.
  const Tick* previous = nullptr;
  std::vector<uint32_t> previous_stack;
  for (auto tick = std::ranges::lower_bound(series.ticks, view.start - length, {}, &Tick::time);
       tick != series.ticks.end() && tick->time < view.end + length && boxes.size() < kMostBoxes; ++tick) {
    if (previous != nullptr && tick->time < previous->time + pixel) continue;
    std::vector<uint32_t> stack = series.stacks.path_to(tick->stack);
    size_t shared = 0;
    WallInterval span{tick->time - length / 2, tick->time + length / 2};
    if (previous != nullptr &&
        tick->time < previous->time + length + std::max(series.period, pixel) * 3 / 4) {
      span.start = boxes[open.front()].span.end;
      if (tick->thread == previous->thread)
        shared = 1 + static_cast<size_t>(std::ranges::mismatch(stack, previous_stack).in1 - stack.begin());
    }
    open.resize(shared);
    for (const size_t box : open) boxes[box].span.end = span.end;
    while (open.size() <= stack.size()) {
      boxes.push_back({static_cast<uint32_t>(tick - series.ticks.begin()), static_cast<uint32_t>(open.size()),
                       span, open.empty() ? UINT32_MAX : stack[open.size() - 1]});
      open.push_back(boxes.size() - 1);
    }
    previous = &*tick;
    previous_stack = std::move(stack);
  }
  return boxes;
}

}  // namespace corescope
