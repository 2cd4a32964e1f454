#pragma once

#include <map>

#include "formats/model/heat_grid.h"
#include "viewer/model/view_options.h"

namespace corescope {

struct LaneOrder {
  std::vector<CpuId> cpus;  ///< From the top.
  /// The NUMA node that starts at each of these places among them.
  std::map<size_t, int> nodes;

  bool operator==(const LaneOrder&) const = default;
};

/// By heat, the highest mean in `view` comes first. What is unknown goes last.
LaneOrder order_lanes(std::vector<CpuId> cpus, LaneSorting sorting, const std::map<CpuId, int>& nodes,
                      const HeatGrid& grid, WallInterval view);

}  // namespace corescope
