#include "viewer/model/lane_order.h"

#include <climits>

#include "viewer/model/heat_source.h"

namespace corescope {

LaneOrder order_lanes(std::vector<CpuId> cpus, LaneSorting sorting, const std::map<CpuId, int>& nodes,
                      const HeatGrid& grid, WallInterval view) {
  std::map<CpuId, double> ranks;
  for (const CpuId cpu : cpus) {
    if (sorting == LaneSorting::node) ranks[cpu] = nodes.contains(cpu) ? nodes.at(cpu) : INT_MAX;
    if (sorting != LaneSorting::heat) continue;
    const auto row = row_in(grid, cpu);
    ranks[cpu] = -(row ? mean_share(grid, *row, view) : std::nullopt).value_or(-1);
  }
  std::ranges::stable_sort(cpus, {}, [&ranks](CpuId cpu) { return ranks[cpu]; });
  LaneOrder order{std::move(cpus), {}};
  for (size_t place = 0; sorting == LaneSorting::node && place < order.cpus.size(); ++place) {
    const CpuId cpu = order.cpus[place];
    if (nodes.contains(cpu) && (place == 0 || ranks[order.cpus[place - 1]] != ranks[cpu]))
      order.nodes[place] = nodes.at(cpu);
  }
  return order;
}

}  // namespace corescope
