#include "analysis/views/hot_spot.h"

#include <cmath>

#include "formats/text/time_style.h"

namespace corescope {
namespace {

/// How far from a click a spike is followed.
constexpr Nanos kSpikeReach = 60s;

float mean_share(std::span<const HeatCell> cells) {
  float sum = 0;
  float measured = 0;
  for (const HeatCell& cell : cells) {
    sum += cell.share;
    measured += cell.state == CellState::measured ? 1 : 0;
  }
  return measured > 0 ? sum / measured : 0;
}

/// The heat of a cell with that of its neighbours, so that a burst beats a lone sample.
float local_heat(std::span<const HeatCell> cells, size_t column, size_t radius) {
  if (cells[column].share == 0) return 0;
  float sum = cells[column].share;
  const size_t end = std::min(column + radius + 1, cells.size());
  for (size_t near = column - std::min(column, radius); near < end; ++near) sum += cells[near].share;
  return sum / static_cast<float>((2 * radius) + 2);
}

size_t neighbourhood(Nanos step) { return static_cast<size_t>(std::clamp<int64_t>(100ms / step, 0, 20)); }

/// The share that a row hardly ever falls below.
float floor_share(std::span<const HeatCell> cells) {
  std::vector<float> shares;
  for (const HeatCell& cell : cells) {
    if (cell.state == CellState::measured) shares.push_back(cell.share);
  }
  if (shares.empty()) return 0;
  const auto tenth = shares.begin() + std::ssize(shares) / 10;
  std::ranges::nth_element(shares, tenth);
  return *tenth;
}

/// The run of cells that has the most heat above `threshold`.
std::span<const HeatCell> heaviest_run(std::span<const HeatCell> cells, float threshold) {
  std::span<const HeatCell> best;
  float best_sum = 0;
  float sum = 0;
  for (size_t first = 0, column = 0; column < cells.size(); ++column) {
    if (sum <= 0) first = column;
    sum = std::max(sum, 0.0F) +
          (cells[column].state == CellState::measured ? cells[column].share - threshold : 0);
    if (sum <= best_sum) continue;
    best = cells.subspan(first, column + 1 - first);
    best_sum = sum;
  }
  return best;
}

}  // namespace

std::optional<GridPlace> hottest_place(const HeatGrid& grid) {
  std::optional<GridPlace> best;
  float best_score = 0;
  for (size_t row = 0; row < std::max<size_t>(grid.cpus.size(), 1); ++row) {
    const std::span<const HeatCell> cells = grid.row(row);
    // Not all of it, so that a core which is always full still beats a lone sample.
    const float usual = 0.7F * floor_share(cells);
    const std::span<const HeatCell> run =
        heaviest_run(cells, (std::ranges::max(cells, {}, &HeatCell::share).share + usual) / 2);
    // Length counts for less than height, or a long warm spell would hide every burst.
    const float score = (mean_share(run) - usual) * std::log2(1 + static_cast<float>(run.size()));
    if (score <= best_score) continue;
    best_score = score;
    const auto first = static_cast<size_t>(run.data() - cells.data());
    best = {row, first};
    for (size_t column = first; column < first + run.size(); ++column) {
      if (local_heat(cells, column, 2) > local_heat(cells, best->column, 2)) best->column = column;
    }
  }
  return best;
}

std::optional<std::pair<size_t, size_t>> hot_run(std::span<const HeatCell> cells, size_t column) {
  constexpr size_t kLongestDip = 2;
  // A stall or a loss says nothing about whether the spike went on.
  constexpr size_t kLongestBlindSpell = 25;
  if (cells[column].share == 0) return std::nullopt;
  const float level = std::max(cells[column].share, local_heat(cells, column, 2));
  const float threshold = (level + std::min(mean_share(cells), level * 0.5F)) * 0.5F;
  const auto last_hot = [&](ptrdiff_t direction) {
    size_t last = column;
    size_t dip = 0;
    size_t blind = 0;
    for (size_t next = column + direction;
         next < cells.size() && dip <= kLongestDip && blind <= kLongestBlindSpell; next += direction) {
      if (cells[next].share >= threshold) {
        last = next;
        dip = blind = 0;
      } else {
        ++(cells[next].state == CellState::measured ? dip : blind);
      }
    }
    // The cell in which it began or ended is only partly hot.
    const size_t edge = last + direction;
    return edge < cells.size() && cells[edge].share >= threshold * 0.6F ? edge : last;
  };
  return std::pair(last_hot(-1), last_hot(1) + 1);
}

WallInterval spike_around(const Inquiry& inquiry, const Query& query, WallInterval cell) {
  WallInterval focus = cell;
  // A long cell is narrowed to its hottest second first, which summaries can answer.
  if (cell.length() > 2s) {
    const Nanos step = std::max<Nanos>(1s, round_step(cell.length() / 100'000));
    const HeatGrid seconds = build_heat_grid(inquiry, query, cell, step, HeatRows::combined_only);
    const auto hottest = hottest_place(seconds);
    if (!hottest) return cell;
    focus = seconds.cell_span(hottest->column);
  }
  const Nanos step = subsecond_step(inquiry.recording, query);
  const HeatGrid grid = build_heat_grid(inquiry, query, {focus.start - kSpikeReach, focus.end + kSpikeReach},
                                        step, HeatRows::combined_only);
  size_t hottest = grid.column_at(focus.start);
  const auto heat = [&](size_t column) { return local_heat(grid.combined(), column, neighbourhood(step)); };
  for (size_t column = hottest; grid.time_of(column) < focus.end; ++column) {
    if (heat(column) > heat(hottest)) hottest = column;
  }
  if (const auto run = hot_run(grid.combined(), hottest))
    return {grid.time_of(run->first), grid.time_of(run->second)};
  return {floor_to(cell.start, 1s), ceil_to(cell.end, 1s)};
}

}  // namespace corescope
