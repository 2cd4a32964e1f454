#include "analysis/spikes/wait_series.h"

namespace corescope {
namespace {

/// A wait's own time is in its span, and that of the waits which were left out before it.
std::array<std::pair<WallInterval, Nanos>, 2> pieces_of(const SeenWait& wait, Nanos time) {
  const Nanos own = std::min(time, wait.span.length());
  return {{{wait.span, own}, {wait.covered(), time - own}}};
}

}  // namespace

Nanos queue_time_of(const SeenWait& wait) {
  if (is_in_queue(wait.stored.state)) return wait.stored.weight;
  if (wait.is_queue_apart || wait.span.empty()) return 0ns;
  return scaled(wait.stored.weight, std::min(1.0, ratio(wait.stored.queued, wait.span.length())));
}

Nanos part_in(const SeenWait& wait, Nanos time, WallInterval within) {
  Nanos sum{};
  for (const auto& [span, amount] : pieces_of(wait, time)) {
    if (span.overlaps(within)) sum += scaled(amount, ratio(span.clipped_to(within).length(), span.length()));
  }
  return sum;
}

SlotSeries waiting_series(const TickTable& table, std::span<const NumberedWait> waits,
                          Nanos (*time_of)(const SeenWait&)) {
  const WallInterval stretch = table.span_of(table.all());
  std::vector<double> steps(table.all().end + 1);
  for (const NumberedWait& wait : waits) {
    for (const auto& [span, amount] : pieces_of(*wait.seen, time_of(*wait.seen))) {
      if (amount <= 0ns || !span.overlaps(stretch)) continue;
      const SlotRange slots = table.slots_of(span);
      const double level = ratio(amount, table.step()) *
                           ratio(span.clipped_to(stretch).length(), span.length()) /
                           static_cast<double>(slots.size());
      steps[slots.first] += level;
      steps[slots.end] -= level;
    }
  }
  SlotSeries series(table.all().end);
  double level = 0;
  for (size_t slot = 0; slot < series.size(); ++slot)
    series[slot] = static_cast<float>(std::max(0.0, level += steps[slot]));
  return series;
}

}  // namespace corescope
