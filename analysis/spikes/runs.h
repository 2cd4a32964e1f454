#pragma once

#include <optional>
#include <span>

#include "analysis/spikes/tick_bits.h"

namespace corescope {

/// One question about each tick, such as whether it was in the kernel.
struct TickLayer {
  const TickBits& hits;
  /// The ticks that could have been hits. With the busy ones here, a change of load is no change of the
  /// layer.
  const TickBits& basis;
  /// Those that say anything. The others count neither for nor against a run.
  const TickBits& present;
};

struct RunRule {
  /// In ticks: 4 or 16.
  unsigned bin = 4;
  /// By how much of all ticks a run's hits must exceed the usual. If empty, by half of what is left.
  std::optional<float> margin;
  size_t fewest_hits = 10;
  /// Stands in for the layer's own usual share.
  std::optional<double> usual;
};

struct TickRun {
  SlotRange slots;
  /// The log-likelihood ratio against the usual share.
  double evidence = 0;
};

/// Of the layer's basis, in the quieter stretches of `range`.
double usual_share(const TickLayer& layer, SlotRange range);

/// Real load comes in runs of its own, which a model of independent ticks takes for spikes. So of the `high`
/// first of these descending scores, only those count that lie far beyond the exponential tail of the
/// next 30. Returns how many do.
size_t count_outliers(std::span<const float> scores, size_t high);

/// The runs of hits that neither chance nor the layer's other runs explain, in order.
std::vector<TickRun> find_runs(const TickLayer& layer, SlotRange range, const RunRule& rule);

}  // namespace corescope
