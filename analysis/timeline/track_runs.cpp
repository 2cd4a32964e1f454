#include "analysis/timeline/track_runs.h"

#include "formats/text/printable.h"

namespace corescope {
namespace {

struct TimedCell {
  WallTime time;
  const PlacedTile* placed = nullptr;
  const TrackCell* cell = nullptr;

  bool is_thread_of(const TimedCell& other) const {
    return placed->segment == other.placed->segment && cell->thread == other.cell->thread;
  }
};

template <class Visit>
void visit_cells(std::span<const PlacedTile> tiles, std::span<const TrackId> owners, WallInterval span,
                 const Visit& visit) {
  for (const PlacedTile& placed : tiles) {
    const CellTile& tile = *placed.tile;
    for (const TrackId owner : owners) {
      for (const CellTile::Row& row : std::ranges::equal_range(tile.rows, owner, {}, &CellTile::Row::track)) {
        for (const TrackCell& cell : std::span(tile.cells).subspan(row.first, row.count)) {
          if (const WallTime time = tile.time_of(cell); span.contains(time)) visit({time, &placed, &cell});
        }
      }
    }
  }
}

TrackRun run_of(const TimedCell& timed, WallInterval span, ThreadRoll& roll) {
  return {span, roll.place_of(timed.placed->tile->workers.at(timed.cell->thread).thread),
          id_at<CpuId>(timed.cell->cpu)};
}

/// Shares are rounded so that runs can be joined. A full column may have a tick less than its length would
/// hold.
void set_load(TrackRun& run, uint64_t ticks, Nanos period) {
  const double room = period == 0ns ? 1 : std::max(1.0, std::floor(ratio(run.span.length(), period)));
  run.share = static_cast<float>(std::clamp(std::round(static_cast<double>(ticks) / room * 8), 1.0, 8.0) / 8);
  run.time = static_cast<int64_t>(ticks) * period;
}

WallInterval column_around(WallTime time, Nanos column) {
  return {floor_to(time, column), floor_to(time, column) + column};
}

/// Each stands for the time around it, up to half the way to a neighbour.
std::vector<PickedRun> single_ticks(std::span<const TimedCell> cells, Nanos column, ThreadRoll& roll) {
  std::vector<PickedRun> runs;
  WallTime last;
  for (const TimedCell& timed : cells) {
    const Nanos period = timed.placed->tile->period == 0ns ? column : timed.placed->tile->period;
    WallInterval span{timed.time - period / 2, timed.time + period / 2};
    if (!runs.empty() && 4 * (timed.time - last) < 7 * period)
      runs.back().run.span.end = span.start = last + (timed.time - last) / 2;
    last = timed.time;
    runs.push_back({run_of(timed, span, roll), {timed.placed->segment, {timed.cell->stack}}});
    runs.back().run.time = timed.placed->tile->period;
  }
  return runs;
}

PickedRun run_of_column(std::span<const TimedCell> cells, Nanos column, ThreadRoll& roll) {
  const TimedCell* leader = cells.data();
  int64_t lead = 0;
  uint64_t ticks = 0;
  for (const TimedCell& timed : cells) {
    ticks += timed.cell->ticks;
    lead += timed.is_thread_of(*leader) ? timed.cell->ticks : -timed.cell->ticks;
    if (lead < 0) std::tie(leader, lead) = std::pair(&timed, -lead);
  }
  PickedRun picked{run_of(*leader, column_around(leader->time, column), roll), {leader->placed->segment}};
  set_load(picked.run, ticks, leader->placed->tile->period);
  uint64_t own = 0;
  for (const TimedCell& timed : cells) own += timed.is_thread_of(*leader) ? timed.cell->ticks : 0;
  // The picks lie evenly among the leader's ticks, and are odd in number so that they have a majority.
  const uint64_t picks = std::min<uint64_t>(kMostPicks, (own - 1) | 1);
  uint64_t passed = 0;
  for (const TimedCell& timed : cells) {
    passed += timed.is_thread_of(*leader) ? timed.cell->ticks : 0;
    while (picked.picks.stacks.size() < picks &&
           ((2 * picked.picks.stacks.size()) + 1) * own < 2 * picks * passed)
      picked.picks.stacks.push_back(timed.cell->stack);
  }
  return picked;
}

/// A process may have too many cells to sort them.
std::vector<PickedRun> summed_columns(std::span<const PlacedTile> tiles, std::span<const TrackId> owners,
                                      const Timeline& timeline, ThreadRoll& roll) {
  std::vector<std::pair<uint64_t, TimedCell>> columns(
      static_cast<size_t>(timeline.span.length() / timeline.column));
  const double for_a_nanosecond = ratio(1ns, timeline.column);
  visit_cells(tiles, owners, timeline.span, [&](const TimedCell& timed) {
    const auto place = static_cast<size_t>(static_cast<double>((timed.time - timeline.span.start).count()) *
                                           for_a_nanosecond);
    auto& [ticks, first] = columns[std::min(place, columns.size() - 1)];
    if (ticks == 0) first = timed;
    ticks += timed.cell->ticks;
  });
  std::vector<PickedRun> runs;
  for (const auto& [ticks, first] : columns) {
    if (ticks == 0) continue;
    runs.push_back({run_of(first, column_around(first.time, timeline.column), roll)});
    set_load(runs.back().run, ticks, first.placed->tile->period);
  }
  return runs;
}

std::vector<TrackMove> moves_among(std::span<const TimedCell> cells, Nanos column) {
  std::vector<TrackMove> moves;
  for (size_t next = 1; next < cells.size(); ++next) {
    const TimedCell& timed = cells[next];
    if (timed.cell->cpu == cells[next - 1].cell->cpu ||
        (!moves.empty() && timed.time < moves.back().time + column))
      continue;
    moves.push_back({timed.time - std::min(timed.placed->tile->period, timed.time - cells[next - 1].time) / 2,
                     id_at<CpuId>(cells[next - 1].cell->cpu), id_at<CpuId>(timed.cell->cpu)});
  }
  return moves;
}

}  // namespace

uint32_t ThreadRoll::place_of(const NamedThread& thread) {
  const auto [place, is_new] = places_.try_emplace(track_of(thread), threads_.size());
  if (is_new) {
    threads_.push_back(thread);
    places_by_tid_.try_emplace(thread.tid, place->second);
  }
  return place->second;
}

uint32_t ThreadRoll::place_of(Pid tid, const std::string& comm) {
  const auto known = places_by_tid_.find(tid);
  return known != places_by_tid_.end() ? known->second
                                       : place_of({-1, tid, printable(comm), printable(comm)});
}

TrackTicks ticks_of_track(std::span<const PlacedTile> tiles, std::span<const TrackId> owners,
                          const Timeline& timeline, ThreadRoll& roll) {
  if (owners.size() > 1 && !timeline.has_single_ticks) return {summed_columns(tiles, owners, timeline, roll)};
  std::vector<TimedCell> cells;
  visit_cells(tiles, owners, timeline.span, [&cells](const TimedCell& timed) { cells.push_back(timed); });
  if (!std::ranges::is_sorted(cells, {}, &TimedCell::time)) std::ranges::sort(cells, {}, &TimedCell::time);
  TrackTicks track;
  if (timeline.has_single_ticks) track.runs = single_ticks(cells, timeline.column, roll);
  for (auto first = cells.begin(); !timeline.has_single_ticks && first != cells.end();) {
    const WallTime end = column_around(first->time, timeline.column).end;
    const auto next =
        std::find_if(first, cells.end(), [end](const TimedCell& timed) { return timed.time >= end; });
    track.runs.push_back(run_of_column({first, next}, timeline.column, roll));
    first = next;
  }
  // The idle task is one thread on all CPUs at once.
  const bool is_idle_task =
      !cells.empty() && cells[0].placed->tile->workers.at(cells[0].cell->thread).thread.tid == 0;
  if (owners.size() == 1 && !is_idle_task &&
      std::ranges::all_of(cells, [](const TimedCell& timed) { return timed.cell->ticks == 1; }))
    track.moves = moves_among(cells, timeline.column);
  return track;
}

std::vector<TrackRun> joined_runs(std::span<const PickedRun> runs) {
  std::vector<TrackRun> joined;
  for (const auto& [run, picks] : runs) {
    TrackRun* const last = joined.empty() ? nullptr : &joined.back();
    if (last != nullptr && last->span.end >= run.span.start &&
        std::tie(last->thread, last->cpu, last->share) == std::tie(run.thread, run.cpu, run.share)) {
      last->span.end = run.span.end;
      last->time += run.time;
    } else {
      joined.push_back(run);
    }
  }
  return joined;
}

}  // namespace corescope
