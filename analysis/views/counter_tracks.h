#pragma once

#include <bitset>

#include "analysis/counters/counter_grid.h"

namespace corescope {

/// Counters that are drawn as lines along the time axis.
enum class TrackKind : uint8_t { series, runnable, switches, pressure, disks, throttling, dying };
inline constexpr std::array<std::string_view, 7> kTrackKindNames = {
    "series", "runnable", "switches", "pressure", "disks", "throttling", "dying"};
using TrackKinds = std::bitset<kTrackKindNames.size()>;

/// "Runnable tasks".
std::string_view track_title(TrackKind kind);

struct CounterTrack {
  std::string name;  ///< Printable.
  std::string_view unit;
  /// For each column; none at all if the counter was not recorded.
  std::vector<std::optional<double>> values;
  double lowest = 0;
  double highest = 0;
};

struct CounterTracks {
  std::vector<WallInterval> columns;
  std::vector<CounterTrack> tracks;
};

/// Of a kind with many subjects, the three that reach highest.
CounterTracks build_counter_tracks(const Inquiry& inquiry, TrackKinds kinds, WallInterval span, Nanos step);

}  // namespace corescope
