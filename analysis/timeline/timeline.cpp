#include "analysis/timeline/timeline.h"

#include <fmt/format.h>

#include "analysis/explain/cause.h"
#include "analysis/timeline/track_frames.h"
#include "analysis/timeline/track_pauses.h"

namespace corescope {
namespace {

/// The cells to make columns of. Those of a second serve every view from some minutes to some hours, so that
/// zooming among those reads nothing.
Nanos cell_step_for(Nanos column, Nanos period) {
  if (column >= 1s) return std::max<Nanos>(1s, column / 32);
  return column <= 8 * std::max<Nanos>(period, 1ms) ? 0ns : column / 4;
}

/// Those that ran, the busiest first, and then those that only waited for something.
void enrol_active(std::span<const PlacedTile> tiles, const TimelineRequest& request, ThreadRoll& roll) {
  absl::flat_hash_map<TrackId, std::pair<uint64_t, const NamedThread*>> workers;
  for (const PlacedTile& placed : tiles) {
    for (const auto& [id, worker] : placed.tile->workers) {
      auto& [ticks, thread] = workers[worker.track];
      // A thread that ran `exec` goes by the name under which it did most.
      if (worker.ticks > ticks / 2) thread = &worker.thread;
      ticks += worker.ticks;
    }
  }
  std::vector<std::tuple<int64_t, TrackId, const NamedThread*>> ranked;
  ranked.reserve(workers.size());
  for (const auto& [track, work] : workers)
    ranked.emplace_back(-static_cast<int64_t>(work.first), track, work.second);
  std::ranges::sort(ranked);
  for (const auto& [ticks, track, thread] : ranked) roll.place_of(*thread);
  if (!request.waits) return;
  for (const auto& [thread, waits] : request.waits->threads) {
    if (std::ranges::any_of(waits, [&request](const TimelineWait& wait) {
          return wait.verdict != WaitVerdict::idle && wait.span.overlaps(request.query.span);
        }))
      roll.place_of(thread);
  }
}

class TimelineBuilder {
 public:
  TimelineBuilder(const Inquiry& inquiry, const TimelineRequest& request, std::span<const PlacedTile> tiles,
                  Timeline& timeline)
      : inquiry_(inquiry),
        request_(request),
        tiles_(tiles),
        timeline_(timeline),
        roll_(timeline.threads),
        holes_(inquiry, tiles, timeline),
        traced_(inquiry, timeline, request.owners),
        namer_(inquiry, request, timeline.names),
        stays_(request.tracks.size()) {}

  void build(Nanos period) {
    enrol_active(tiles_, request_, roll_);
    timeline_.active = timeline_.threads.size();
    timeline_.tracks.resize(request_.tracks.size());
    for (size_t track = 0; track < request_.tracks.size(); ++track) add_states(track);
    name_stacks();
    // Single ticks have their own ends, which are right to a part of a period.
    const Nanos slack = timeline_.has_single_ticks ? period / 4 : timeline_.column;
    for (size_t place = 0; place < request_.tracks.size(); ++place) {
      TimelineTrack& track = timeline_.tracks[place];
      if (request_.tracks[place].owners.size() == 1)
        traced_.refine(request_.tracks[place].owners[0], roll_, track);
      std::ranges::stable_sort(track.pauses, {}, [](const TrackPause& pause) { return pause.span.start; });
      join_frames(std::move(stays_[place]), slack, !is_of_cpus(), track);
    }
  }

 private:
  /// A stack that is still to be named, for a stay and maybe for a pause too.
  struct Unnamed {
    StackPicks picks;
    size_t track = 0;
    size_t stay = 0;
    std::optional<size_t> pause;
    std::optional<StackId> wakers_stack;
  };

  bool is_of_cpus() const { return request_.owners == TrackOwners::cpus; }

  void add_states(size_t place) {
    inquiry_.throw_if_stopped();
    const TrackWish& wish = request_.tracks[place];
    TimelineTrack& track = timeline_.tracks[place];
    TrackTicks ticks = ticks_of_track(tiles_, wish.owners, timeline_, roll_);
    track.runs = joined_runs(ticks.runs);
    track.moves = std::move(ticks.moves);
    const bool is_of_one = wish.owners.size() == 1;
    track.pauses = is_of_cpus() && is_of_one
                       ? holes_.of_cpu(static_cast<CpuId>(wish.owners[0]))
                       : holes_.of_threads(std::span(ticks.runs).first(is_of_one ? ticks.runs.size() : 0));
    if (!is_of_one) return;
    if (!is_of_cpus()) add_waits(place);
    if (!wish.with_frames) return;
    for (auto& [run, picks] : ticks.runs) {
      const NamedThread& thread = timeline_.threads[run.thread];
      if (is_of_cpus() && !selects_thread(request_.query, thread)) continue;
      unnamed_.push_back({std::move(picks), place, stays_[place].size()});
      stays_[place].push_back({run.span});
      if (!is_of_cpus()) continue;
      stays_[place].back().path = {namer_.name_of(
          {thread.pid > 0 ? fmt::format("{} ({})", thread.process, thread.pid) : thread.process, "",
           FrameRole::thread})};
    }
  }

  void add_waits(size_t place) {
    if (!request_.waits) return;
    const auto waiter = request_.waits->places.find(request_.tracks[place].owners[0]);
    if (waiter == request_.waits->places.end()) return;
    std::vector<TrackPause>& pauses = timeline_.tracks[place].pauses;
    const std::vector<TimelineWait>& waits = request_.waits->threads[waiter->second].waits;
    for (auto wait = std::ranges::upper_bound(waits, timeline_.span.start, {},
                                              [](const TimelineWait& one) { return one.span.end; });
         wait != waits.end() && wait->span.start < timeline_.span.end; ++wait) {
      if (2 * wait->span.length() < timeline_.column) continue;
      const size_t pause = pauses.size();
      add_wait(*wait, *request_.waits, roll_, pauses);
      // A thread is preempted anywhere, so the stack of that says nothing new.
      if (!request_.tracks[place].with_frames || pauses[pause].kind != PauseKind::waiting) continue;
      unnamed_.push_back({{wait->segment, {wait->stack}},
                          place,
                          stays_[place].size(),
                          pause,
                          wait->waker ? std::optional(wait->wakers_stack) : std::nullopt});
      stays_[place].push_back({wait->span, {}, true});
    }
  }

  void name_stacks() {
    std::ranges::stable_sort(unnamed_, {}, [](const Unnamed& one) { return one.picks.segment; });
    size_t last_track = SIZE_MAX;
    for (const auto& [picks, track, stay, pause, wakers_stack] : unnamed_) {
      std::vector<uint32_t> path = namer_.path_of(picks, std::exchange(last_track, track) == track && !pause);
      std::vector<uint32_t>& of_stay = stays_[track][stay].path;
      of_stay.insert(of_stay.end(), path.begin(), path.end());
      if (!pause) continue;
      TrackPause& wait = timeline_.tracks[track].pauses[*pause];
      wait.stack = std::move(path);
      if (wakers_stack) wait.wakers_stack = namer_.whole_path_of(*wakers_stack);
    }
  }

  const Inquiry& inquiry_;
  const TimelineRequest& request_;
  std::span<const PlacedTile> tiles_;
  Timeline& timeline_;
  ThreadRoll roll_;
  CpuHoles holes_;
  TracedTurns traced_;
  StackNamer namer_;
  std::vector<std::vector<Stay>> stays_;  ///< For each track.
  std::vector<Unnamed> unnamed_;
};

}  // namespace

Nanos timeline_column(WallInterval span, size_t columns) {
  // A second, halved nine times. Columns stay the same while a view is panned, and from one zoom to the next.
  Nanos column{1'953'125};
  const Nanos least = span.length() / static_cast<int64_t>(std::max<size_t>(columns, 1));
  while (column < least) column *= 2;
  // Below that, a fifth of it still divides a second.
  while (column / 5 >= std::max<Nanos>(least, 1us)) column /= 5;
  return column;
}

Timeline build_timeline(const Inquiry& inquiry, const TimelineRequest& request, CellCache& cache) {
  const Nanos column = timeline_column(request.query.span, request.columns);
  const Nanos period = inquiry.recording.event_named(request.query.event).period;
  Timeline timeline{.column = column, .has_single_ticks = column <= 2 * std::max<Nanos>(period, 100us)};
  // A tick just outside reaches in, and a frame that comes from there has no false start.
  const Nanos margin = timeline.has_single_ticks ? kLongestUnseen : 0ns;
  timeline.span = {floor_to(request.query.span.start - margin, column),
                   ceil_to(request.query.span.end + margin, column)};
  Query read = request.query;
  read.span = timeline.span;
  const std::vector<PlacedTile> tiles =
      cache.tiles(inquiry, read, request.owners, cell_step_for(column, period));
  TimelineBuilder(inquiry, request, tiles, timeline).build(period);
  return timeline;
}

}  // namespace corescope
