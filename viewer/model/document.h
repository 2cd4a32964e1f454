#pragma once

#include <memory>
#include <mutex>

#include "analysis/query/selection.h"
#include "analysis/views/heatmap.h"
#include "analysis/views/profile.h"
#include "viewer/model/background_job.h"
#include "viewer/model/navigation.h"

namespace corescope {

struct GridRequest {
  Query query;
  WallInterval span;
  Nanos step = 1s;
  HeatRows rows = HeatRows::each_cpu;
  bool operator==(const GridRequest&) const = default;
};

using GridJob = BackgroundJob<GridRequest, HeatGrid>;
using ProfileJob = BackgroundJob<Query, Profile>;

/// An open recording, what the user has chosen in it, and the answers to that. It draws nothing. All members
/// are for the UI thread, and none waits for a query.
class Document {
 public:
  /// Selects what `text` says, or else the most notable spike. `wake` is called on other threads when there
  /// is something new to show.
  Document(const std::string& path, const SelectionText& text, const std::function<void()>& wake);

  /// Once a frame, before drawing: takes in the answers that have arrived.
  void update();

  /// Ask for the heatmaps at the size that they are drawn in, and give the latest, which may be of an earlier
  /// view.
  std::shared_ptr<const GridJob::Answer> lanes(size_t columns);
  std::shared_ptr<const GridJob::Answer> subsecond(const std::vector<CpuId>& cpus, WallInterval window);

  /// That of the selection, or of the one before it while `is_selecting`. Null until there is one.
  const std::shared_ptr<const ProfileJob::Answer>& profile() const { return profile_; }
  bool is_selecting() const;

  /// Every answer is in.
  bool is_settled() const;

  void select(Selection selection);
  void select_spike(const Selection& cell);

  /// Selects the second of a typed time, and brings it into view. Throws if there is no such time.
  void go_to(const std::string& time);

  /// Brings the selection to the middle of the subsecond heatmaps, once it is known.
  void follow_selection() { following_ = true; }

  const Recording& recording() const { return recording_; }
  const TimeStyle& style() const { return style_; }
  const std::optional<Selection>& selection() const { return selection_; }
  WallInterval bounds() const;
  std::vector<std::string> warnings() const;

  /// The layer and the filters. Its CPUs and span are all of the recording's.
  Query filter;
  WallInterval view;
  CpuId chosen_cpu{};
  WallTime focus_time;

 private:
  struct SpikeRequest {
    Query query;
    WallInterval cell;
    bool operator==(const SpikeRequest&) const = default;
  };

  Query query_on(const std::vector<CpuId>& cpus) const;
  void select_hottest(const HeatGrid& lanes);

  mutable std::mutex warnings_mutex_;
  std::vector<std::string> warnings_;
  Recording recording_;
  TimeStyle style_;
  std::optional<Selection> selection_;
  /// Until the first selection: the CPUs to find a spike on.
  std::optional<std::vector<CpuId>> seeking_on_;
  std::optional<SpikeRequest> awaited_spike_;
  bool following_ = true;
  std::shared_ptr<const ProfileJob::Answer> profile_;
  GridJob lanes_job_;
  GridJob chosen_job_;
  GridJob combined_job_;
  BackgroundJob<SpikeRequest, WallInterval> spike_job_;
  ProfileJob profile_job_;
};

}  // namespace corescope
