#include "analysis/views/wait_heat.h"

#include <cmath>

#include "analysis/waits/wait_walk.h"

namespace corescope {
namespace {

/// Waiting time by cell. A wait costs the same however many cells it covers.
class WaitSums {
 public:
  explicit WaitSums(const HeatGrid& grid)
      : grid_(grid), changes_((grid.cpus.size() + 1) * (grid.columns + 2)), counts_(grid.cells.size()) {}

  void add(const WaitPart& part, WallInterval time) {
    const SeenWait& wait = *part.wait;
    const Nanos own = std::min(wait.stored.weight, wait.span.length());
    const auto lane = std::ranges::lower_bound(grid_.cpus, wait.stored.cpu);
    for (const size_t row : {static_cast<size_t>(lane - grid_.cpus.begin()), grid_.cpus.size()}) {
      spread(row, wait.span, own, time);
      spread(row, wait.covered(), wait.stored.weight - own, time);
      if (part.is_first)
        ++counts_[(row * grid_.columns) +
                  grid_.column_at(std::clamp(wait.span.start, time.start, time.end - 1ns))];
      if (row == grid_.cpus.size()) break;
    }
  }

  /// The mean number of waiting threads in each cell of a row.
  std::vector<double> threads_in(size_t row) const {
    std::vector<double> threads(grid_.columns);
    double sum = 0;
    for (size_t column = 0; column < grid_.columns; ++column) {
      sum += changes_[(row * (grid_.columns + 2)) + column];
      // What is left by rounding is no wait.
      threads[column] = sum < 1e-6 ? 0 : sum;
    }
    return threads;
  }

  uint64_t count_at(size_t cell) const { return counts_[cell]; }

 private:
  void spread(size_t row, WallInterval over, Nanos weight, WallInterval time) {
    const WallInterval inside = over.clipped_to(time);
    if (inside.empty()) return;
    const double threads = ratio(weight, over.length());
    for (const auto& [edge, change] : {std::pair{inside.start, threads}, {inside.end, -threads}}) {
      const size_t column = grid_.column_at(edge);
      const double rest = ratio(grid_.time_of(column + 1) - edge, grid_.step);
      changes_[(row * (grid_.columns + 2)) + column] += change * rest;
      changes_[(row * (grid_.columns + 2)) + column + 1] += change * (1 - rest);
    }
  }

  const HeatGrid& grid_;
  std::vector<double> changes_;  ///< From each cell to the next.
  std::vector<uint32_t> counts_;
};

/// The part of each column in which waits were recorded.
std::vector<double> recorded_parts(const Recording& recording, const HeatGrid& grid, WallInterval span) {
  std::vector<double> parts(grid.columns);
  for (const Segment& segment : recording.segments()) {
    const WallInterval inside = segment.span.clipped_to(span);
    if (inside.empty() || !segment.header().has_waits()) continue;
    for (size_t column = grid.column_at(inside.start); grid.time_of(column) < inside.end; ++column)
      parts[column] += ratio(inside.clipped_to(grid.cell_span(column)).length(), grid.step);
  }
  return parts;
}

}  // namespace

void add_waits_to_grid(const Inquiry& inquiry, const Query& query, HeatGrid& grid) {
  Query clipped = query;
  clipped.span = query.span.clipped_to(grid.span());
  if (clipped.span.empty()) return;
  WaitSums sums(grid);
  walk_waits(inquiry, clipped, {}, [&](std::span<const WaitPart> parts, WallInterval time) {
    for (const WaitPart& part : parts) {
      if (grid.cpus.empty() || std::ranges::binary_search(grid.cpus, part.wait->stored.cpu))
        sums.add(part, time);
    }
  });
  const std::vector<double> recorded = recorded_parts(inquiry.recording, grid, clipped.span);
  const auto cpus = static_cast<double>((query.cpus.empty() ? inquiry.recording.cpus() : query.cpus).size());
  float highest = 1;
  for (size_t row = 0; row <= grid.cpus.size(); ++row) {
    const std::vector<double> threads = sums.threads_in(row);
    for (size_t column = 0; column < grid.columns; ++column) {
      HeatCell& cell = grid.cells[(row * grid.columns) + column];
      // A CPU with no samples due was paused or offline.
      if (recorded[column] <= 0 || cell.state == CellState::not_recorded) {
        cell = {};
        continue;
      }
      if (!query.wants_samples()) cell = {.state = CellState::measured};
      cell.samples += sums.count_at((row * grid.columns) + column);
      cell.share +=
          static_cast<float>(threads[column] / recorded[column] / (row == grid.cpus.size() ? cpus : 1));
      cell.has_peak = false;
      highest = std::max(highest, cell.share);
    }
  }
  grid.full_value = std::ceil(highest - 0.01F);
  for (HeatCell& cell : grid.cells)
    cell.share = std::min(1.0F, cell.share / static_cast<float>(grid.full_value));
}

}  // namespace corescope
