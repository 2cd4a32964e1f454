#pragma once

#include "analysis/counters/marks.h"
#include "analysis/replay/ticks.h"
#include "analysis/spikes/spikes.h"
#include "analysis/views/counter_tracks.h"
#include "viewer/model/heat_source.h"

namespace corescope {

struct TracksRequest {
  RecordingPtr recording;
  TrackKinds kinds;
  WallInterval span;
  Nanos step = 1s;

  bool operator==(const TracksRequest&) const = default;
};

using TracksJob = BackgroundJob<TracksRequest, CounterTracks>;
using TicksJob = BackgroundJob<Question, TickSeries>;
using MarksJob = BackgroundJob<RecordingPtr, std::vector<WallMark>>;
using SpikesJob = BackgroundJob<Question, SpikeReport>;

/// The jobs that answer for what lies along the time axis, whatever is selected.
struct AxisViews {
  AxisViews(const NoteSink& warn, const std::function<void()>& wake);

  /// But for the spikes, which may take long.
  bool busy() const {
    return lanes.busy() || seconds.busy() || combined.busy() || ticks.busy() || tracks.busy() || marks.busy();
  }

  HeatSource lanes;
  HeatSource seconds;  ///< Of the chosen and the pinned CPUs, or of the wall.
  HeatSource combined;
  TicksJob ticks;
  TracksJob tracks;
  MarksJob marks;
  SpikesJob spikes;
};

}  // namespace corescope
