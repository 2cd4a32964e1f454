#include "analysis/timeline/track_cells.h"

#include <bit>
#include <numeric>

#include "analysis/query/sample_filter.h"
#include "analysis/reading/parallel.h"
#include "formats/bytes/hashing.h"
#include "formats/model/busy_rates.h"

namespace corescope {
namespace {

/// Makes the cells of one tile. Samples come block by block and CPU by CPU, so those of a thread are in order
/// only from one second to the next.
class CellMaker {
 public:
  CellMaker(const Segment& segment, const EventInfo& event, size_t threads, TrackOwners owners, Nanos step,
            CellTile& tile)
      : segment_(segment),
        event_(event),
        span_(segment.clock.to_mono(tile.span)),
        is_of_cpus_(owners == TrackOwners::cpus),
        step_(step),
        grid_start_(step == 0ns ? span_.start : segment.clock.to_mono(floor_to(tile.span.start, step))),
        ways_(step == 0ns ? 0 : std::min(std::bit_ceil(static_cast<size_t>(1s / step) + 2), kMostWays)),
        tile_(tile),
        ticks_of_threads_(threads + 1),
        open_(ways_ * (is_of_cpus_ ? size_t{kMaxCpus} : threads + 1)) {}

  void add(const Track& track) {
    const std::span<const Sample> ticks = resamplers_[track.cpu].ticks_of(track, event_);
    const std::span inside(std::ranges::lower_bound(ticks, span_.start, {}, &Sample::time),
                           std::ranges::lower_bound(ticks, span_.end, {}, &Sample::time));
    MonoTime& last = last_ticks_.try_emplace(track.cpu, span_.start).first->second;
    for (const Sample& tick : inside) {
      note_hole(track.cpu, {std::exchange(last, tick.time), tick.time});
      if (tick.kind != SampleKind::idle) add_busy(track.cpu, tick);
    }
  }

  void finish(const Dictionary& dictionary) {
    for (const CpuId cpu : segment_.header().cpus)
      note_hole(cpu, {last_ticks_.try_emplace(cpu, span_.start).first->second, span_.end});
    for (size_t id = 0; id < ticks_of_threads_.size(); ++id) {
      if (ticks_of_threads_[id] == 0) continue;
      NamedThread thread = NamedThread::of(dictionary, id_at<ThreadId>(id));
      const TrackId track = track_of(thread);
      tile_.workers[id_at<ThreadId>(id)] = {track, std::move(thread), ticks_of_threads_[id]};
    }
    sort_into_rows();
  }

 private:
  /// The cells of an owner that can be open at once. With too few, a step has more than one cell, which only
  /// takes room.
  static constexpr size_t kMostWays = 32;

  struct OpenCell {
    uint32_t step = UINT32_MAX;
    uint32_t cell = 0;
    uint32_t lead = 0;  ///< Of the cell's thread over all others, as in a majority vote.
  };

  size_t owner_of(const TrackCell& cell) const { return is_of_cpus_ ? cell.cpu : index_of(cell.thread); }

  void note_hole(CpuId cpu, MonoInterval between) {
    // One missed tick leaves two periods, and a late one leaves less.
    if (4 * between.length() < 7 * event_.period || !event_.samples_idle || event_.period == 0ns) return;
    const MonoInterval hole{between.start + (between.start == span_.start ? 0ns : event_.period / 2),
                            between.end - (between.end == span_.end ? 0ns : event_.period / 2)};
    if (2 * hole.length() >= step_) tile_.holes.push_back({cpu, segment_.clock.to_wall(hole)});
  }

  void add_busy(CpuId cpu, const Sample& tick) {
    const size_t thread = std::min(index_of(tick.thread), ticks_of_threads_.size() - 1);
    ++ticks_of_threads_[thread];
    const TrackCell own{static_cast<uint32_t>((tick.time - span_.start) / 1us), id_at<ThreadId>(thread),
                        tick.stack, static_cast<uint16_t>(cpu), 1};
    if (step_ == 0ns) {
      cells_.push_back(own);
      return;
    }
    if (!current_step_.contains(tick.time)) {
      step_number_ = static_cast<uint32_t>((tick.time - grid_start_) / step_);
      current_step_ = {grid_start_ + step_number_ * step_, grid_start_ + (step_number_ + 1) * step_};
    }
    OpenCell& open = open_[(owner_of(own) * ways_) + (step_number_ & (ways_ - 1))];
    if (open.step != step_number_ || cells_[open.cell].ticks == UINT16_MAX) {
      open = {step_number_, static_cast<uint32_t>(cells_.size()), 1};
      cells_.push_back(own);
      return;
    }
    TrackCell& cell = cells_[open.cell];
    const auto ticks = static_cast<uint16_t>(cell.ticks + 1);
    const bool agrees = cell.thread == own.thread || open.lead == 0;
    open.lead += agrees ? 1 : -1;
    // The first tick of a step would more often than others be one of a thread that has just woken.
    if (agrees && (cell.thread != own.thread || std::has_single_bit(ticks))) cell = own;
    cell.ticks = ticks;
  }

  void sort_into_rows() {
    std::vector<uint32_t> next((is_of_cpus_ ? size_t{kMaxCpus} : ticks_of_threads_.size()) + 1);
    for (const TrackCell& cell : cells_) ++next[owner_of(cell) + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    for (size_t owner = 0; owner + 1 < next.size(); ++owner) {
      if (next[owner] == next[owner + 1]) continue;
      tile_.rows.push_back(
          {is_of_cpus_ ? track_of(id_at<CpuId>(owner)) : tile_.workers[id_at<ThreadId>(owner)].track,
           next[owner], next[owner + 1] - next[owner]});
    }
    std::ranges::sort(tile_.rows, {}, &CellTile::Row::track);
    tile_.cells.resize(cells_.size());
    for (const TrackCell& cell : cells_) tile_.cells[next[owner_of(cell)]++] = cell;
  }

  const Segment& segment_;
  const EventInfo& event_;
  MonoInterval span_;
  bool is_of_cpus_;
  Nanos step_;
  MonoTime grid_start_;
  size_t ways_;
  CellTile& tile_;
  /// With one more for the ids that damage has made unknown.
  std::vector<uint64_t> ticks_of_threads_;
  std::vector<OpenCell> open_;
  std::vector<TrackCell> cells_;
  MonoInterval current_step_;
  uint32_t step_number_ = 0;
  absl::flat_hash_map<CpuId, TickResampler> resamplers_;
  absl::flat_hash_map<CpuId, MonoTime> last_ticks_;
};

/// False if some of it was damaged.
bool read_tile(const Inquiry& inquiry, const Segment& segment, const Query& query, TrackOwners owners,
               Nanos step, CellTile& tile) {
  const Query plain{tile.span, query.event};
  const SampleFilter filter(inquiry, segment, plain);
  if (filter.event() == nullptr) return true;
  tile.period = filter.event()->period;
  const auto dictionary = inquiry.dictionary(segment, segment.span.end, query.shows_interpreter);
  CellMaker maker(segment, *filter.event(), dictionary->threads.size(), owners, step, tile);
  filter.read_tracks([&maker](const Track& track) { maker.add(track); });
  maker.finish(*dictionary);
  return !inquiry.damage().has_any_in(segment);
}

size_t bytes_of(const CellTile& tile) {
  constexpr size_t kBytesOfAWorker = 256;
  return (tile.cells.size() * sizeof(TrackCell)) + (tile.workers.size() * kBytesOfAWorker) +
         (tile.holes.size() * sizeof(TickHole)) + sizeof tile;
}

}  // namespace

TrackId track_of(const NamedThread& thread) {
  if (thread.tid < 0) return TrackId{stable_hash(thread.comm) | (uint64_t{1} << 63)};
  return TrackId{(uint64_t{static_cast<uint32_t>(thread.pid + 1)} << 32) | static_cast<uint32_t>(thread.tid)};
}

std::vector<PlacedTile> CellCache::tiles(const Inquiry& inquiry, const Query& query, TrackOwners owners,
                                         Nanos step) {
  // A block at the edge of a tile is read twice, and the time of a cell has room for 71 minutes.
  const Nanos length = std::clamp<Nanos>(128 * step, 4s, 4096s);
  std::vector<std::pair<const Segment*, WallInterval>> parts;
  for (const Segment& segment : inquiry.recording.segments()) {
    if (!segment.span.overlaps(query.span) || segment.header().events.empty()) continue;
    WallTime start = WallTime::min();
    for (const WallInterval sampled : segment.sampled_in(query.span)) {
      for (start = std::max(start, floor_to(sampled.start, length)); start < sampled.end; start += length)
        parts.emplace_back(&segment, segment.span.clipped_to({start, start + length}));
    }
  }
  std::vector<PlacedTile> placed(parts.size());
  run_in_parallel(parts.size(), [&](size_t place) {
    const Segment& segment = *parts[place].first;
    const WallInterval span = parts[place].second;
    const Key key{segment.reader.path(), segment.stamp, query.event, owners, step, span.start};
    placed[place] = {&segment, kept_.find(key)};
    if (placed[place].tile) return;
    const auto tile = std::make_shared<CellTile>(CellTile{.span = span});
    bool is_whole = false;
    inquiry.read_segment(segment,
                         [&] { is_whole = read_tile(inquiry, segment, query, owners, step, *tile); });
    if (is_whole) kept_.put(key, tile, bytes_of(*tile));
    placed[place].tile = tile;
  });
  return placed;
}

}  // namespace corescope
