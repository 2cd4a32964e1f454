#include "viewer/panels/heat_pictures.h"

#include <bit>

namespace corescope {
namespace {

Colour match_colour(float share) { return mix(rgb(0x8c3c9c), rgb(0xffc8ff), std::min(share, 1.0F)); }

void dim(Image& image, PixelBox box) {
  for (int y = box.top; y < std::min(box.bottom, image.height()); ++y) {
    for (Colour& pixel : std::span(image.row(y) + box.left, static_cast<size_t>(box.width())))
      pixel =
          std::bit_cast<Colour>((((std::bit_cast<uint32_t>(pixel) >> 2) & 0x3f3f3f) + 0x181210) | 0xff000000);
  }
}

PixelBox box_of_lane(const Image& image, const LaneLayout& layout, size_t lane) {
  const int between = layout.lane_height >= 12 ? 2 : (layout.lane_height >= 4 ? 1 : 0);
  const int seam = lane == 0 ? static_cast<int>(layout.combined_height / 5) : between;
  const auto top = static_cast<int>(layout.top_of(lane));
  return {0, top, image.width(), std::max(top + 1, static_cast<int>(layout.top_of(lane + 1)) - seam)};
}

/// Lanes that share a line of pixels show the hottest of their cells.
void hottest_cells(const HeatGrid& grid, const LaneOrder& order, size_t first_lane, size_t end_lane,
                   std::vector<HeatCell>& cells) {
  cells.assign(grid.columns, {});
  for (size_t lane = first_lane; lane < end_lane; ++lane) {
    const auto row = row_in(grid, lane == 0 ? std::nullopt : std::optional(order.cpus[lane - 1]));
    if (!row) continue;
    if (lane == first_lane) {
      std::ranges::copy(grid.row(*row), cells.begin());
      continue;
    }
    std::ranges::transform(
        cells, grid.row(*row), cells.begin(), [](const HeatCell& one, const HeatCell& other) {
          HeatCell hotter =
              std::pair(other.state, other.share) > std::pair(one.state, one.share) ? other : one;
          hotter.has_loss = one.has_loss || other.has_loss;
          hotter.has_peak = one.has_peak || other.has_peak;
          return hotter;
        });
  }
}

}  // namespace

void paint_lanes(Image& image, const Heat& heat, WallInterval view, const LaneLayout& layout,
                 const LaneOrder& order) {
  const std::vector<int> edges = column_edges(heat.grid(), view, 0, image.width());
  const std::vector<int> match_edges =
      heat.matches ? column_edges(heat.matches->result, view, 0, image.width()) : std::vector<int>();
  std::vector<HeatCell> cells;
  for (size_t lane = 0, end = 1; lane <= layout.cpus; lane = end++) {
    const PixelBox box = box_of_lane(image, layout, lane);
    while (end <= layout.cpus && box_of_lane(image, layout, end).top == box.top) ++end;
    hottest_cells(heat.grid(), order, lane, end, cells);
    paint_lane(image, edges, box.top, box.bottom, cells);
    if (!heat.matches) continue;
    dim(image, box);
    hottest_cells(heat.matches->result, order, lane, end, cells);
    for (size_t column = 0; column < cells.size(); ++column) {
      if (cells[column].samples != 0)
        image.fill({match_edges[column], box.top, match_edges[column + 1], box.bottom},
                   match_colour(cells[column].has_peak ? 1 : cells[column].share));
    }
  }
}

void paint_ticks(Image& image, const TicksJob::Answer& ticks, WallInterval view, const LaneLayout& layout,
                 const LaneOrder& order) {
  const TimeScale scale{view, static_cast<double>(image.width())};
  const auto x_of = [&](WallTime time) {
    return static_cast<int>(std::lround(std::clamp(scale.x_of(time), -2.0, scale.width + 2)));
  };
  const Nanos half = ticks.result.period / 2;
  const Colour lit = ticks.request.query.search.empty() ? heat_colour(1) : match_colour(1);
  for (size_t lane = 1; lane <= layout.cpus; ++lane) {
    const PixelBox line = box_of_lane(image, layout, lane);
    for (const Tick& tick :
         std::ranges::equal_range(ticks.result.ticks, order.cpus[lane - 1], {}, &Tick::cpu)) {
      const PixelBox box{x_of(tick.time - half), line.top, x_of(tick.time + half), line.bottom};
      if (!tick.matches && layout.lane_height < 1) continue;
      image.fill(box, kBackground);
      image.fill({box.left, box.top, box.right - 1, box.bottom}, tick.matches ? lit : heat_colour(0));
    }
  }
}

void paint_seconds(Image& image, int left, int top, const FoldedScale& scale, const Heat& heat,
                   std::optional<CpuId> cpu, float full_share) {
  if (const auto row = row_in(heat.grid(), cpu))
    paint_folded(image, left, top, scale, heat.grid(), *row, full_share);
  const auto row = heat.matches ? row_in(heat.matches->result, cpu) : std::nullopt;
  if (!row) return;
  dim(image, {left, top, left + scale.width, top + scale.height});
  const HeatGrid& found = heat.matches->result;
  for (size_t column = 0; column < found.columns; ++column) {
    const HeatCell& cell = found.row(*row)[column];
    if (cell.samples == 0 || !scale.span().contains(found.time_of(column))) continue;
    const PixelBox box = scale.box_of(found.cell_span(column));
    image.fill({left + box.left, top + box.top, left + box.right, top + box.bottom},
               match_colour(cell.share / full_share));
  }
}

}  // namespace corescope
