#pragma once

#include <string>
#include <vector>

#include "analysis/notes/note.h"
#include "formats/segment/segment_reader.h"

namespace corescope {

/// A segment file in its place on the recording's timeline.
struct Segment {
  /// Reads the header and the footer. `name` is what messages call it. Throws if it is no segment.
  static Segment open(const std::string& path, std::string name);

  const SegmentHeader& header() const { return reader.header(); }
  /// The parts of `within` that the segment covers, without its long silences. One garbled time could
  /// otherwise make years of work.
  std::vector<WallInterval> sampled_in(WallInterval within) const;

  SegmentReader reader;
  std::string name;
  uint64_t stamp = 0;          ///< As `stamp_of` gave it just before the file was opened.
  std::vector<Damage> damage;  ///< What opening it found.
  std::vector<MonoInterval> sampled;
  ClockPair clock;  ///< The header's, unless the wall clock was stepped.
  WallInterval span;
};

/// A number that changes whenever the segment at `path`, or its file of lines, is changed or replaced.
uint64_t stamp_of(const std::string& path);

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

/// "FILE: bad checksum at byte 120; lost: samples from ...".
Note describe_damage(const Segment& segment, const Damage& damage);
std::vector<WallGap> gaps_of_damage(const Segment& segment, const Damage& damage);

}  // namespace corescope
