// The hottest core of a host over time.
#pragma once

#include "fleet/questions/census.h"
#include "formats/model/heat_grid.h"

namespace corescope {

/// The step in which the hottest core of some time was busiest.
struct Hottest {
  CellState state = CellState::not_recorded;
  bool has_loss = false;
  uint8_t percent = 0;
  CpuId cpu{};
  WallTime time;

  HeatCell cell() const { return {0, static_cast<float>(percent) / 100, state, has_loss}; }
};

/// `span` in `columns` equal cells. The host's segments must have their heat.
std::vector<Hottest> lane_of(const CountedHost& host, WallInterval span, size_t columns);

}  // namespace corescope
