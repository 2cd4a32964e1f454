#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/import/import_options.h"
#include "analysis/recording/segment.h"
#include "analysis/recording/segment_cache.h"

namespace corescope {

/// Where a recording's segments came from, and what its later snapshots share with it.
struct RecordingOrigin {
  enum class Kind : uint8_t {
    stored,    ///< `path` is a folder of segments or one segment, which may change.
    imported,  ///< Its segments are temporary, and were made of `sources`.
    in_memory,
  };

  Kind kind = Kind::stored;
  std::string path;
  std::vector<std::string> sources;
  ImportOptions import_options;
  /// Segments that have no name, and last only while they are open.
  std::vector<std::shared_ptr<const File>> held;
  size_t most_segments = SIZE_MAX;  ///< Only the newest so many of a folder are taken.
  std::shared_ptr<SegmentCache> cache = std::make_shared<SegmentCache>();
  std::string host;  ///< Its name in a fleet. `path` is then its own folder, or the address of a database.
  std::optional<WallInterval> whole_span;    ///< If only some of its segments are open.
  std::map<std::string, std::string> lines;  ///< The file of source lines of each held segment that has one.
  /// Where a fleet has each segment, by its path. A step of the clock may lie outside of those that are open.
  std::map<std::string, WallTime> starts;
};

/// Some segments on one timeline, as they were at one moment. It never changes and reads nothing, so any
/// thread may use it. `analysis/sources` makes one, and an `Inquiry` reads its samples.
class Recording {
 public:
  /// `segments` are as `place_segments` leaves them, and there are some. Throws if they cannot share a
  /// timeline.
  Recording(RecordingOrigin origin, std::vector<Segment> segments, std::vector<Note> notes);

  const RecordingOrigin& origin() const { return origin_; }
  const std::string& path() const { return origin_.path; }
  bool is_imported() const { return origin_.kind == RecordingOrigin::Kind::imported; }
  /// What opening it found wrong or doubtful.
  const std::vector<Note>& notes() const { return notes_; }

  /// In time order; never empty.
  const std::vector<Segment>& segments() const { return segments_; }
  WallInterval span() const { return span_; }
  /// The same, unless these segments are only a part of their recording.
  WallInterval whole_span() const { return origin_.whole_span.value_or(span_).joined_with(span_); }
  const std::vector<CpuId>& cpus() const { return cpus_; }
  /// In order of first appearance.
  const std::vector<EventInfo>& events() const { return events_; }
  /// An empty one if there is none.
  EventInfo event_named(const std::string& name) const;
  /// That of the last segment with samples; if none has any, with CPUs.
  const SegmentHeader& latest_header() const { return segments_[latest_].header(); }
  bool has_wall_clock() const { return latest_header().has_wall_clock; }
  bool has_times() const { return latest_header().has_times(); }
  /// Whether a segment in `span` has counters of CPUs but no samples, as a log of mpstat has.
  bool has_counters_alone(WallInterval span) const;

  /// Those that were recorded, and the damage that opening found. An `Inquiry` adds what its own reads find.
  std::vector<WallGap> known_gaps(WallInterval span) const;
  /// Those that were recorded, and those that reduced segments imply, in the order of their segments.
  std::vector<WallDegradation> degradations(WallInterval span) const;

 private:
  /// One segment's, which may reach beyond its own time.
  struct GapList {
    WallInterval reach;
    std::vector<WallGap> gaps;
  };

  void add_gaps_of(const Segment& segment);

  RecordingOrigin origin_;
  std::vector<Segment> segments_;
  std::vector<Note> notes_;
  size_t latest_ = 0;
  WallInterval span_;
  std::vector<CpuId> cpus_;
  std::vector<EventInfo> events_;
  std::vector<GapList> gaps_;
  std::vector<WallDegradation> degradations_;
};

/// Throws if the two cannot be in one recording.
void check_one_timeline(const SegmentHeader& one, const SegmentHeader& other);

}  // namespace corescope
