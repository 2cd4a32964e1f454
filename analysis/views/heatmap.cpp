#include "analysis/views/heatmap.h"

#include <cmath>
#include <mutex>
#include <ranges>

#include "analysis/query/sample_filter.h"
#include "analysis/views/wait_heat.h"
#include "formats/model/busy_rates.h"
#include "formats/text/quantities.h"
#include "formats/text/time_style.h"

namespace corescope {
namespace {

struct CellSums {
  uint64_t matching = 0;
  uint64_t ticks = 0;
  float due = 0;         ///< The ticks that the recorded time would have had.
  float recorded = 0;    ///< In cells: 1 if one CPU was recorded throughout.
  float slept = 0;       ///< The idle ticks that a sleeping CPU did not take.
  float due_on_one = 0;  ///< The most that one CPU was due.
  float peak = 0;        ///< The share of its fullest window.
  float load = 0;        ///< Where load goes by weight: the ticks that its samples are worth.
  float matching_load = 0;
  bool has_loss = false;
  bool idle_sampled = false;

  void operator+=(const CellSums& other) {
    matching += other.matching;
    ticks += other.ticks;
    due += other.due;
    recorded += other.recorded;
    slept += other.slept;
    due_on_one = std::max(due_on_one, other.due_on_one);
    peak = std::max(peak, other.peak);
    load += other.load;
    matching_load += other.matching_load;
    has_loss = has_loss || other.has_loss;
    idle_sampled = idle_sampled || other.idle_sampled;
  }
};

/// The sums of a stretch of a grid's columns.
class SumGrid {
 public:
  SumGrid(const HeatGrid& grid, WallInterval span)
      : grid_(grid),
        span_(span),
        first_(grid.column_at(span.start)),
        columns_(grid.column_at(span.end - 1ns) + 1 - first_),
        sums_(columns_ * std::max<size_t>(grid.cpus.size(), 1)) {}

  /// 0 where only the combined row is wanted; empty for a CPU that the grid lacks.
  std::optional<size_t> row_of(CpuId cpu) const {
    if (grid_.cpus.empty()) return 0;
    const auto found = std::ranges::lower_bound(grid_.cpus, cpu);
    if (found == grid_.cpus.end() || *found != cpu) return std::nullopt;
    return static_cast<size_t>(found - grid_.cpus.begin());
  }

  CellSums& at(size_t row, size_t column) { return sums_[(row * columns_) + column - first_]; }
  CellSums& at(size_t row, WallTime time) {
    return at(row, grid_.column_at(std::clamp(time, span_.start, span_.end - 1ns)));
  }

  /// Calls `change` with each cell of the CPU that `span` touches, and how long it touches it.
  template <class Change>
  void cover(CpuId cpu, WallInterval span, const Change& change) {
    const auto row = row_of(cpu);
    span = span.clipped_to(span_);
    if (!row || span.empty()) return;
    for (size_t column = grid_.column_at(span.start); grid_.time_of(column) < span.end; ++column) {
      change(at(*row, column), span.clipped_to(grid_.cell_span(column)).length());
    }
  }

  void add_to(SumGrid& whole) const {
    for (size_t cell = 0; cell < sums_.size(); ++cell)
      whole.at(cell / columns_, first_ + (cell % columns_)) += sums_[cell];
  }

 private:
  const HeatGrid& grid_;
  WallInterval span_;
  size_t first_;
  size_t columns_;
  std::vector<CellSums> sums_;
};

/// The widest summary whose buckets each lie in one cell, if summaries can answer the query.
std::optional<Nanos> usable_summary(const Segment& segment, const Query& query, Nanos step) {
  const WallInterval asked = query.span.clipped_to(segment.span);
  if (query.filters_threads() || query.filters_stacks()) return std::nullopt;
  // A segment that is being written has no summary, and making one reads all of it.
  if (!segment.reader.sealed() && asked.length() < segment.span.length() / 4) return std::nullopt;
  // Buckets are aligned on the clock that the segment was written with.
  const Nanos shift = std::chrono::abs(segment.clock.offset() - segment.header().clock.offset());
  for (const Nanos level : kSummarySteps | std::views::reverse) {
    const auto is_edge = [&](WallTime time, WallTime end) {
      return time == end || time == floor_to(time, level);
    };
    if (step % level == 0ns && (shift < 10us || step >= 10 * level) &&
        is_edge(asked.start, segment.span.start) && is_edge(asked.end, segment.span.end)) {
      return level;
    }
  }
  return std::nullopt;
}

/// What one sample adds to a peak.
float share_of_window(const EventInfo& event) {
  return event.period == 0ns || event.period > kPeakWindow / 4
             ? 0
             : 1 / static_cast<float>(kPeakWindow / event.period);
}

void add_summary(const Summary& summary, const Segment& segment, const Query& query,
                 const SampleFilter& filter, SumGrid& sums) {
  const Nanos shift = segment.clock.offset() - segment.header().clock.offset();
  const float per_tick = share_of_window(*filter.event());
  for (const SummaryRow& source : summary.rows) {
    const auto row = sums.row_of(source.cpu);
    if (!row || !filter.wants_track(source.cpu, source.event)) continue;
    WallTime middle = source.start + shift - summary.step / 2;
    for (const SummaryBucket& bucket : source.buckets) {
      middle += summary.step;
      if (!query.span.overlaps({middle - summary.step / 2 + 10us, middle + summary.step / 2 - 10us}))
        continue;
      CellSums& cell = sums.at(*row, middle);
      uint32_t peak = query.kinds == kBusyKinds ? bucket.peak[kBusyPeak] : 0;
      for (size_t kind = 0; kind < kSampleKinds; ++kind) {
        cell.ticks += bucket.samples[kind];
        if (!query.kinds[kind]) continue;
        cell.matching += bucket.samples[kind];
        if (kind != kBusyPeak) peak = std::max(peak, bucket.peak[kind]);
      }
      cell.peak = std::max(cell.peak, static_cast<float>(peak) * per_tick);
    }
  }
}

void add_samples(const Segment& segment, const SampleFilter& filter, SumGrid& sums) {
  filter.read_tracks([&](const Track& track) {
    const auto row = sums.row_of(track.cpu);
    if (!row) return;
    const float per_tick = share_of_window(*filter.event());
    const double full_weight = busy_weight(*filter.event(), track.cpu);
    MonoTime window_end;
    float in_window = 0;
    for (const Sample& sample : track.samples) {
      if (!filter.in_span(sample)) continue;
      CellSums& cell = sums.at(*row, segment.clock.to_wall(sample.time));
      const auto load =
          static_cast<float>(full_weight > 0 ? static_cast<double>(sample.weight) / full_weight : 0);
      ++cell.ticks;
      cell.load += load;
      if (!filter.matches(sample)) continue;
      ++cell.matching;
      cell.matching_load += load;
      if (sample.time >= window_end)
        std::tie(window_end, in_window) = std::pair(sample.time + kPeakWindow, 0.0F);
      cell.peak = std::max(cell.peak, in_window += full_weight > 0 ? load * per_tick : per_tick);
    }
  });
}

void add_recorded_time(const Segment& segment, const Query& query, const EventInfo& event, Nanos step,
                       SumGrid& sums) {
  for (const CpuId cpu : segment.header().cpus) {
    if (!query.has_cpu(cpu)) continue;
    sums.cover(cpu, segment.span, [&](CellSums& cell, Nanos length) {
      cell.recorded += static_cast<float>(ratio(length, step));
      cell.due_on_one = event.period == 0ns ? 0 : static_cast<float>(ratio(length, event.period));
      cell.due += cell.due_on_one;
      cell.idle_sampled = cell.idle_sampled || event.samples_idle;
    });
  }
}

void apply_gaps(const Inquiry& inquiry, const Query& query, Nanos step, SumGrid& sums) {
  for (const WallGap& gap : inquiry.gaps(query.span)) {
    if (!query.has_cpu(gap.cpu)) continue;
    sums.cover(gap.cpu, gap.span, [&](CellSums& cell, Nanos length) {
      if (gap.reason == GapReason::asleep) {
        if (cell.recorded > 0)
          cell.slept += cell.due * static_cast<float>(ratio(length, step)) / cell.recorded;
        return;
      }
      cell.has_loss = cell.has_loss || is_loss(gap.reason);
      const float left = std::max(0.0F, cell.recorded - static_cast<float>(ratio(length, step)));
      if (cell.recorded > 0) cell.due *= left / cell.recorded;
      cell.recorded = left;
    });
  }
}

/// `busiest` stands in for the ticks that were due, with an event that has no rate.
HeatCell judge(const CellSums& sums, uint64_t busiest) {
  HeatCell cell{sums.matching, 0, CellState::measured, sums.has_loss};
  const float cpus = std::max(1.0F, std::round(sums.recorded));
  if (sums.ticks != 0 || sums.slept > 0) {
    // Rounded down, since a cell that is due 1.98 ticks sometimes has one even on a busy CPU.
    const float expected = sums.due > 0 ? std::floor(sums.due / cpus) * cpus : static_cast<float>(busiest);
    cell.share = static_cast<float>(sums.matching) /
                 std::max(static_cast<float>(sums.ticks) + sums.slept, sums.idle_sampled ? 0 : expected);
    if (sums.load > 0) cell.share = sums.matching_load / std::max(sums.load, sums.due);
  } else if (sums.has_loss) {
    cell.state = CellState::lost;
  } else if (sums.recorded < 0.01F || (sums.idle_sampled && std::min(sums.due_on_one, sums.due) < 1.2F)) {
    cell.state = CellState::not_recorded;
  } else if (sums.idle_sampled) {
    cell.state = CellState::no_ticks;
  }
  return cell;
}

/// Our own losses and pauses are not due, so they never count as missed.
HeatCell judge_missed_ticks(const CellSums& sums) {
  if (sums.has_loss) return {0, 0, CellState::lost, true};
  if (!sums.idle_sampled || std::min(sums.due_on_one, sums.due) < 1.2F) return {};
  const float cpus = std::max(1.0F, std::round(sums.due / sums.due_on_one));
  const float due = std::floor(sums.due / cpus) * cpus;
  const float missed = std::max(0.0F, due - static_cast<float>(sums.ticks) - std::ceil(sums.slept));
  return {0, missed / std::max(due, 1.0F), CellState::measured, false};
}

bool hides_peak(const CellSums& sums, float share, Nanos step) {
  // About the number of windows that are full by chance.
  return step > 2 * kPeakWindow && sums.peak > 0.95F && share < 0.5F &&
         ratio(step, kPeakWindow) * 10 * std::pow(share, 9) < 0.01;
}

/// On a core that is well loaded and often full for a moment, the marks would only be noise.
void drop_usual_peaks(std::span<HeatCell> row) {
  if (std::ranges::count(row, true, &HeatCell::has_peak) <= std::max<ptrdiff_t>(3, std::ssize(row) / 200))
    return;
  for (HeatCell& cell : row) cell.has_peak = cell.has_peak && cell.share < 0.1F;
}

void judge_all(SumGrid& sums, HeatCount count, HeatGrid& grid) {
  std::vector<CellSums> combined(grid.columns);
  uint64_t busiest = 0;
  for (size_t row = 0; row < std::max<size_t>(grid.cpus.size(), 1); ++row) {
    for (size_t column = 0; column < grid.columns; ++column) {
      combined[column] += sums.at(row, column);
      busiest = std::max(busiest, sums.at(row, column).ticks);
    }
  }
  const uint64_t busiest_combined = std::ranges::max(combined, {}, &CellSums::ticks).ticks;
  auto cell = grid.cells.begin();
  for (size_t row = 0; row < grid.cpus.size(); ++row) {
    for (size_t column = 0; column < grid.columns; ++column, ++cell) {
      const CellSums& own = sums.at(row, column);
      *cell = count == HeatCount::matching ? judge(own, busiest) : judge_missed_ticks(own);
      cell->has_peak = count == HeatCount::matching && hides_peak(own, cell->share, grid.step);
    }
    drop_usual_peaks(std::span(grid.cells).subspan(row * grid.columns, grid.columns));
  }
  for (const CellSums& column : combined)
    *cell++ = count == HeatCount::matching ? judge(column, busiest_combined) : judge_missed_ticks(column);
}

Nanos longest_period(const Recording& recording, const Query& query) {
  Nanos longest{};
  for (const Segment& segment : recording.segments()) {
    if (!segment.span.overlaps(query.span)) continue;
    for (const EventInfo& event : segment.header().events) {
      if (event.name == query.event) longest = std::max(longest, event.period);
    }
  }
  return longest;
}

}  // namespace

HeatGrid build_heat_grid(const Inquiry& inquiry, const Query& query, WallInterval span, Nanos step,
                         HeatRows rows, HeatCount count) {
  HeatGrid grid{floor_to(span.start, step), step, 0, {}, {}};
  grid.columns = static_cast<size_t>(std::max<int64_t>(1, (ceil_to(span.end, step) - grid.start) / step));
  if (rows == HeatRows::each_cpu) grid.cpus = query.cpus.empty() ? inquiry.recording.cpus() : query.cpus;
  if (grid.columns > kMaxHeatCells / (grid.cpus.size() + 1)) {
    throw Error(
        "a heatmap of {} in cells of {} would have more than {} cells; choose a shorter time or longer cells",
        format_duration(span.length()), format_duration(step), format_count(kMaxHeatCells));
  }
  grid.cells.resize((grid.cpus.size() + 1) * grid.columns);
  Query clipped = query;
  clipped.span = query.span.clipped_to(grid.span());
  if (clipped.span.empty() || query.event.empty()) return grid;

  SumGrid sums(grid, grid.span());
  std::mutex mutex;
  inquiry.for_each_segment(clipped.span, [&](const Segment& segment) {
    const SampleFilter filter(inquiry, segment, clipped);
    if (filter.event() == nullptr) return;
    SumGrid part(grid, segment.span.clipped_to(clipped.span));
    add_recorded_time(segment, clipped, *filter.event(), step, part);
    // Summaries hold no weights.
    if (const auto level = usable_summary(segment, clipped, step);
        level && filter.event()->busy_rates.empty()) {
      add_summary(*inquiry.summary(segment, *level), segment, clipped, filter, part);
    } else {
      add_samples(segment, filter, part);
    }
    const std::scoped_lock lock(mutex);
    part.add_to(sums);
  });
  apply_gaps(inquiry, clipped, step, sums);
  judge_all(sums, count, grid);
  if (query.wants_waits()) add_waits_to_grid(inquiry, query, grid);
  return grid;
}

std::optional<double> mean_share(const HeatGrid& grid, size_t row, WallInterval span) {
  span = span.clipped_to(grid.span());
  if (span.empty()) return std::nullopt;
  double sum = 0;
  double seconds = 0;
  for (size_t column = grid.column_at(span.start); grid.time_of(column) < span.end; ++column) {
    const HeatCell& cell = grid.row(row)[column];
    if (cell.state != CellState::measured) continue;
    const double length = to_seconds(span.clipped_to(grid.cell_span(column)).length());
    sum += cell.share * length;
    seconds += length;
  }
  return seconds > 0 ? std::optional(sum / seconds) : std::nullopt;
}

Nanos finest_step(const Recording& recording, const Query& query) {
  if (query.event.empty()) return 1s;
  return round_step(std::max<Nanos>(1ms, scaled(longest_period(recording, query), 1.25)));
}

Nanos step_for(const Recording& recording, const Query& query, WallInterval span, size_t columns) {
  // Two are kept for the cells that the span's ends cut.
  const int64_t whole = std::max<int64_t>(1, static_cast<int64_t>(columns) - 2);
  return std::max(finest_step(recording, query), round_step(span.length() / whole));
}

Nanos subsecond_step(const Recording& recording, const Query& query) {
  return std::clamp<Nanos>(finest_step(recording, query), 20ms, 1s);
}

}  // namespace corescope
