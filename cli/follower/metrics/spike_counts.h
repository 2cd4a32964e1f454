#pragma once

#include <map>

#include "analysis/explain/cause.h"
#include "cli/follower/metrics/metrics_text.h"

namespace corescope {

/// For each metric that has a process as a label. Each pattern has one more series, for all other processes.
inline constexpr size_t kMostSpikeSeries = 100;

/// The spikes by their pattern and process, in a bounded number of series.
class SpikeCounts {
 public:
  void add(const Spike& spike) { add_to(all_, spike); }
  void add_notable(const Spike& spike);
  void write(MetricsText& out) const;

 private:
  struct Series {
    uint64_t count = 0;
    WallTime latest;
  };
  using Table = std::map<std::pair<SpikePattern, std::string>, Series>;

  void add_to(Table& table, const Spike& spike);

  /// Apart, so that a host's everyday spikes cannot take the names from those that alert.
  Table all_, notable_;
  uint64_t incidents_ = 0;
  uint64_t overflows_ = 0;
};

}  // namespace corescope
