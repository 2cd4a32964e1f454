#pragma once

#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "analysis/import/import_options.h"
#include "formats/error.h"
#include "formats/segment/segment_reader.h"

namespace corescope {

/// A segment file in its place on the recording's timeline.
struct Segment {
  SegmentReader reader;
  ClockPair clock;  ///< The header's, unless the wall clock was stepped.
  WallInterval span;

  const SegmentHeader& header() const { return reader.header(); }
};

struct WallGap {
  CpuId cpu{};
  GapReason reason = GapReason::ring_full;
  WallInterval span;
  uint64_t samples = 0;  ///< 0 if unknown.
};

struct WallDegradation {
  CpuId cpu{};
  DegradationCause cause = DegradationCause::other;
  WallInterval span;     ///< Never empty.
  uint64_t samples = 0;  ///< 0 if unknown.
};

/// Throws if the two cannot be in one recording.
void check_one_timeline(const SegmentHeader& one, const SegmentHeader& other);

/// The segments of a folder, or one segment, as they were when opened; or those that other files turn into.
/// Any thread may use it.
class Recording {
 public:
  /// Throws if `path` holds nothing readable. Each warning, now or in a later read, is given once.
  Recording(const std::string& path, WarningSink warn, const ImportOptions& options = {})
      : Recording(std::vector{path}, options, std::move(warn)) {}
  Recording(const std::vector<std::string>& paths, const ImportOptions& options, WarningSink warn);
  ~Recording();

  /// Only the newest segments of a folder, now and when it is refreshed.
  static std::shared_ptr<const Recording> newest_of(const std::string& path, size_t segments,
                                                    WarningSink warn);
  /// Of segments that are open already, and stay open with it. `earlier` is as for `refreshed`, and may be
  /// null.
  static std::shared_ptr<const Recording> of_files(std::string name,
                                                   std::vector<std::shared_ptr<const File>> files,
                                                   WarningSink warn, const Recording* earlier);
  /// The recording as it is now, which shares this one's caches; null if nothing has changed. It may repeat a
  /// warning.
  std::shared_ptr<const Recording> refreshed() const;

  const std::string& path() const { return path_; }
  /// In time order; never empty.
  const std::vector<Segment>& segments() const { return segments_; }
  WallInterval span() const { return span_; }
  const std::vector<CpuId>& cpus() const { return cpus_; }
  /// In order of first appearance.
  const std::vector<EventInfo>& events() const { return events_; }
  /// An empty one if there is none.
  EventInfo event_named(const std::string& name) const;
  /// That of the last segment with samples; if none has any, with CPUs.
  const SegmentHeader& latest_header() const { return segments_[latest_].header(); }
  bool has_wall_clock() const { return latest_header().has_wall_clock; }

  bool has_times() const { return latest_header().has_times(); }
  /// Its segments are temporary.
  bool is_imported() const { return !imported_.empty(); }
  const ImportOptions& import_options() const { return import_options_; }
  /// Throws if writing to `path` would destroy what is being read.
  void check_output(const std::string& path) const;
  /// "it has no times, so there is no heatmap"; empty if it lacks no view.
  std::string lacking_views() const;

  /// The gaps that were recorded, and the damage that reads have found so far.
  std::vector<WallGap> gaps(WallInterval span) const;
  /// Those that were recorded, and those that reduced segments imply, in the order of their segments.
  std::vector<WallDegradation> degradations(WallInterval span) const;

  /// Calls `work` for each segment that overlaps `span`, on several threads. A segment that has been
  /// deleted or cannot be read gives a warning, and counts as lost.
  void for_each_segment(WallInterval span, const std::stop_token& stop,
                        const std::function<void(const Segment&)>& work) const;

  /// The same for one segment, on this thread.
  void read_segment(const Segment& segment, const std::function<void()>& work) const;
  DamageSink damage_sink(const Segment& segment) const;

  /// These two are cached. The dictionary holds at least what samples before `until` use.
  std::shared_ptr<const Dictionary> dictionary(const Segment& segment, WallTime until) const;
  std::shared_ptr<const Summary> summary(const Segment& segment, Nanos step) const;

  void warn(const std::string& message) const;

 private:
  struct Shared;

  Recording(std::string path, size_t most_segments, WarningSink warn);
  std::vector<std::string> current_files() const;
  /// Those that have not changed since `earlier` are not read again.
  void open_segments(const std::vector<std::string>& files, const Recording* earlier = nullptr);
  void keep_damage_of(const Recording& earlier);
  void survey_segments();
  std::string name_of(const std::string& file) const {
    return is_imported() || !held_.empty() ? path_ : file;
  }
  void place_segments();

  std::string path_;
  ImportOptions import_options_;
  std::unique_ptr<Shared> shared_;
  std::vector<File> imported_;
  std::vector<std::shared_ptr<const File>> held_;
  std::vector<std::string> sources_;
  size_t most_segments_ = SIZE_MAX;
  std::vector<std::string> files_;
  /// The size of each file that may still grow.
  std::map<std::string, uint64_t> unsealed_;
  std::vector<Segment> segments_;
  size_t latest_ = 0;
  WallInterval span_;
  std::vector<CpuId> cpus_;
  std::vector<EventInfo> events_;
  std::vector<WallDegradation> degradations_;
};

}  // namespace corescope
