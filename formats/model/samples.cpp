#include "formats/model/samples.h"

#include <ranges>

namespace corescope {

void add_gap(std::vector<Gap>& gaps, const Gap& gap) {
  // The kernel can throttle an event in every one of its ticks. Such a run becomes one gap.
  const Nanos reach = is_loss(gap.reason) ? 10ms : 0ms;
  for (Gap& earlier : gaps | std::views::reverse) {
    if (earlier.cpu != gap.cpu || earlier.reason != gap.reason) continue;
    const bool touches = earlier.span.end + reach >= gap.span.start && earlier.span.start <= gap.span.end;
    if (!touches || (earlier.samples == 0) != (gap.samples == 0)) break;
    earlier.span = earlier.span.joined_with(gap.span);
    earlier.samples += gap.samples;
    return;
  }
  gaps.push_back(gap);
}

}  // namespace corescope
