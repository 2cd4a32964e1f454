// The ticks of every thread or CPU, boiled down to cells that are kept from one zoom to the next.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "analysis/query/query.h"
#include "analysis/reading/inquiry.h"
#include "analysis/recording/named_thread.h"
#include "analysis/recording/recent_cache.h"

namespace corescope {

enum class TrackOwners : uint8_t { threads, cpus };
inline constexpr std::array<std::string_view, 2> kTrackOwnersNames = {"threads", "cpus"};

/// A thread or a CPU, in any segment. A thread keeps it when it is renamed.
enum class TrackId : uint64_t {};
TrackId track_of(const NamedThread& thread);
constexpr TrackId track_of(CpuId cpu) { return TrackId{index_of(cpu)}; }

/// The busy ticks of one track in one step of time, with one of them to stand for all.
struct TrackCell {
  uint32_t microsecond = 0;  ///< Of that tick, from the start of its tile.
  ThreadId thread{};
  StackId stack{};
  uint16_t cpu = 0;
  uint16_t ticks = 0;
};

struct TickHole {
  CpuId cpu{};
  WallInterval span;
};

/// The cells of a part of one segment.
struct CellTile {
  struct Worker {
    TrackId track{};
    NamedThread thread;
    uint64_t ticks = 0;
  };
  /// The cells of one track. A renamed thread has several.
  struct Row {
    TrackId track{};
    uint32_t first = 0;
    uint32_t count = 0;
  };

  WallTime time_of(const TrackCell& cell) const {
    return span.start + std::chrono::microseconds(cell.microsecond);
  }

  WallInterval span;
  Nanos period{};  ///< 0 if the event has none.
  std::vector<TrackCell> cells;
  std::vector<Row> rows;                          ///< By their tracks.
  absl::flat_hash_map<ThreadId, Worker> workers;  ///< The threads that ran.
  std::vector<TickHole> holes;                    ///< Where ticks were due for half a step or more.
};

struct PlacedTile {
  const Segment* segment = nullptr;
  std::shared_ptr<const CellTile> tile;
};

/// For one recording, also as it grows. It keeps only what was read whole. Any thread may use it.
class CellCache {
 public:
  /// Those that overlap the query's span, in order. With a step of 0, each tick is a cell.
  std::vector<PlacedTile> tiles(const Inquiry& inquiry, const Query& query, TrackOwners owners, Nanos step);

 private:
  /// The segment's path and stamp, the event, the owners, the step, and the tile's start.
  using Key = std::tuple<std::string, uint64_t, std::string, TrackOwners, Nanos, WallTime>;

  /// An hour of 2,000 threads that all run in every second takes 115 MB.
  RecentCache<Key, CellTile> kept_{size_t{192} << 20};
};

}  // namespace corescope
