#include "fleet/questions/host_lanes.h"

#include <cmath>

namespace corescope {
namespace {

void add_step(Hottest& cell, const Hottest& step) {
  const bool has_loss = cell.has_loss || step.has_loss;
  if (std::pair(step.state, step.percent) > std::pair(cell.state, cell.percent)) cell = step;
  cell.has_loss = has_loss;
}

}  // namespace

std::vector<Hottest> lane_of(const CountedHost& host, WallInterval span, size_t columns) {
  std::vector<Hottest> lane(columns);
  const double per_nanosecond =
      static_cast<double>(columns) / static_cast<double>(std::max(1ns, span.length()).count());
  const auto column_at = [&](WallTime time) {
    return std::min(columns - 1,
                    static_cast<size_t>(static_cast<double>((time - span.start).count()) * per_nanosecond));
  };
  for (const HeatedSegment& segment : host.segments) {
    const Nanos length = std::max<Nanos>(1s, segment.hottest_step);
    const WallInterval shown = segment.span().clipped_to(span);
    const size_t steps = std::min(segment.hottest.percent.size(), segment.hottest.cpu.size());
    WallTime start = floor_to(segment.start, length);
    for (size_t place = 0; place < steps && start < shown.end; ++place, start += length) {
      const WallInterval time = shown.clipped_to({start, start + length});
      if (time.empty()) continue;
      const uint8_t stored = segment.hottest.percent[place];
      Hottest step{CellState::measured, (stored & HottestCore::kHasLoss) != 0,
                   static_cast<uint8_t>(stored & ~HottestCore::kHasLoss),
                   std::min(id_at<CpuId>(segment.hottest.cpu[place]), kUnknownCpu), time.start};
      if (step.percent > 100)
        step = {step.has_loss ? CellState::lost : CellState::not_recorded, step.has_loss};
      for (size_t column = column_at(time.start); column <= column_at(time.end - 1ns); ++column)
        add_step(lane[column], step);
    }
  }
  return lane;
}

}  // namespace corescope
