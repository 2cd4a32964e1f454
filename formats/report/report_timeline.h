// The timeline of a report: a few threads, and counters on the same axis. All text is printable.
#pragma once

#include <array>
#include <optional>

#include "formats/model/flame_tree.h"
#include "formats/model/ids.h"
#include "formats/model/time.h"

namespace corescope {

enum class StretchKind : uint8_t { running, runnable, waiting, idle, hole };
inline constexpr std::array<std::string_view, 5> kStretchKindNames = {"running", "runnable", "waiting",
                                                                      "idle", "hole"};

/// A time in which a thread was in one state.
struct ReportStretch {
  WallInterval span;
  StretchKind kind = StretchKind::running;
  std::string label;  ///< "on CPU 3", "waiting for a lock".
  float share = 1;    ///< The part of the span in which it ran.
  std::string waker;  ///< Empty if there is none.
  std::optional<size_t> wakers_track;
  /// Where it waited, and where it was woken: the innermost few names, from the outermost of them.
  std::vector<uint32_t> stack, wakers_stack;
};

struct ReportCall {
  WallInterval span;
  uint32_t name = 0;
  uint32_t depth = 0;
};

struct ReportTrack {
  Pid pid = -1;
  Pid tid = -1;
  std::string title;
  std::string owner;  ///< Its process and container.
  std::string part;   ///< In the incident; empty if it has none.
  std::vector<ReportStretch> stretches;
  std::vector<ReportCall> calls;
  /// Times in which the outermost `depth` calls are drawn on, though the thread was not seen. They have no
  /// name.
  std::vector<ReportCall> unseen;
};

struct ReportCounter {
  std::string name, unit;
  std::vector<std::optional<double>> values;
};

struct ReportTimeline {
  WallInterval span;
  std::string summary;
  std::vector<FlameName> names;
  std::vector<ReportTrack> tracks;
  std::vector<WallInterval> columns;  ///< Of the counters' values.
  std::vector<ReportCounter> counters;
};

/// What it adds to a page.
size_t report_bytes_of(const ReportTimeline& timeline);

}  // namespace corescope
