// Joins the stacks of a track into frames that last.
#pragma once

#include <re2/re2.h>

#include "analysis/timeline/track_runs.h"

namespace corescope {

/// Turns stacks into paths of a timeline's names. It takes one segment after the other, and the columns of a
/// track in order.
class StackNamer {
 public:
  StackNamer(const Inquiry& inquiry, const TimelineRequest& request, std::vector<FlameName>& names);

  /// The frames that most of the picks share, of those that the query's patterns leave. With `follows`, the
  /// last path was that of the column before.
  std::vector<uint32_t> path_of(const StackPicks& picks, bool follows);
  /// Of the segment of the last picks, whatever the patterns say.
  std::vector<uint32_t> whole_path_of(StackId stack) { return shown_path(functions_of(stack)); }
  uint32_t name_of(FlameName name);

 private:
  void use(const Segment& segment);
  std::vector<uint32_t> functions_of(StackId stack) const;
  uint32_t name_of_function(uint32_t function);
  bool is_wanted(std::span<const uint32_t> functions);
  /// As names, folded.
  std::vector<uint32_t> shown_path(std::vector<uint32_t> functions);

  const Inquiry& inquiry_;
  const Query& query_;
  std::vector<FlameName>& names_;
  FrameFolder folder_;
  RE2 match_, hide_;
  absl::flat_hash_map<std::pair<std::string, FrameRole>, uint32_t> numbers_;
  /// For each name: whether it matches, and whether it is hidden.
  std::vector<std::pair<bool, bool>> verdicts_;
  const Segment* segment_ = nullptr;
  std::shared_ptr<const Dictionary> dictionary_;
  absl::flat_hash_map<uint32_t, uint32_t> names_of_functions_;
  std::vector<uint32_t> last_functions_;
};

/// A time in which a track ran or waited with one stack.
struct Stay {
  WallInterval span;
  std::vector<uint32_t> path;
  bool is_wait = false;
};

/// A thread that is not seen for so long may well have returned and been called again. It is many turns on a
/// crowded core.
inline constexpr Nanos kLongestUnseen = 250ms;

/// Adds `frames` and `breaks` to a track that has its pauses. The frames go on across holes, waits for a CPU
/// and `slack`. Those of a thread also go on across a short absence, whereas a CPU with no run was idle.
void join_frames(std::vector<Stay> stays, Nanos slack, bool is_of_thread, TimelineTrack& track);

}  // namespace corescope
