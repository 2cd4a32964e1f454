// The rows of the timeline, with no window involved. Heights are in lines of text.
#pragma once

#include <map>
#include <set>

#include "analysis/timeline/thread_order.h"
#include "analysis/timeline/timeline.h"

namespace corescope {

/// `rest` stands for the threads of a process that have no row yet.
enum class RowKind : uint8_t { container, process, rest, thread, cpu };
using RowKey = std::pair<RowKind, TrackId>;

struct TrackRow {
  RowKey key;
  NamedThread thread;  ///< Of several, the first.
  /// Whose ticks it shows. None for an open container or process, whose own rows follow.
  std::vector<TrackId> owners;
  std::vector<Pid> tids;  ///< What a drag across it selects.
  size_t members = 1;     ///< The threads that it stands for.
  int indent = 0;
  int top = 0;
  int frame_rows = 0;  ///< Below its first line.
  bool is_open = false;
  bool is_pinned = false;
  std::optional<IncidentPart> part;

  RowKind kind() const { return key.first; }
  bool is_track() const { return kind() >= RowKind::thread; }
  CpuId cpu() const { return static_cast<CpuId>(key.second); }
  int bottom() const { return top + 1 + frame_rows; }
};

TrackRow row_of(const NamedThread& thread);
TrackRow row_of(CpuId cpu);

/// What the user has done to the rows. It outlasts zooms and selections.
struct TrackChoices {
  std::map<RowKey, bool> open;
  std::map<RowKey, int> frame_rows;
  std::set<RowKey> hidden;
  std::vector<TrackRow> pinned;

  void toggle_pin(const TrackRow& row);
};

/// What the rows are fitted to.
struct TrackRoom {
  int lines = 0;
  /// The deepest stack that each track has shown.
  std::map<RowKey, int> depths;
  /// The threads that are worth opening, beside those of the incident. If it is empty, the first ones are.
  std::set<TrackId> notable;
};

/// The pinned ones, those of the incident, and then the others in their groups. `filter` hides some.
std::vector<TrackRow> thread_rows(std::span<const CastMember> cast,
                                  std::span<const ContainerThreads> containers, const Query& filter,
                                  const TrackChoices& choices, const TrackRoom& room);
/// The pinned ones, and then `cpus` in their order.
std::vector<TrackRow> cpu_rows(std::span<const CpuId> cpus, const TrackChoices& choices,
                               const TrackRoom& room);

/// The depth of the first row of frames that a track shows, if it has room for only `rows`. It leaves out the
/// callers that all its stacks share, and more if that brings a frame of `wanted` names into sight.
uint32_t first_shown_depth(const TimelineTrack& track, WallInterval view, int rows,
                           const std::vector<bool>& wanted);

}  // namespace corescope
