#pragma once

#include "analysis/replay/replay.h"
#include "analysis/waits/wait_list.h"
#include "answers/json/values.h"

namespace corescope {

struct ReplayRequest {
  size_t turns = SIZE_MAX;   ///< The longest ones.
  size_t frames = SIZE_MAX;  ///< The innermost ones.
};

struct ReplayAnswer : Answer {
  Replay replay;
  size_t frames = 0;
  /// The unusual waits that began on its CPUs or that their threads ended. Empty if none were recorded.
  std::optional<std::vector<ListedWait>> waits;

  /// As many as were asked for, from the outermost of them.
  std::vector<std::string> frames_of(const Turn& turn) const;
};

/// A CPU or a time that the scope leaves open is that of its first spike.
ReplayAnswer answer_replay(const AnswerScope& scope, const ReplayRequest& request);

/// The whole scope, however long, a second at a time. It leaves out the stretches that are far from any
/// sample.
void replay_each_second(const AnswerScope& scope, const ReplayRequest& request,
                        const std::function<void(const ReplayAnswer&)>& visit);

Json replay_json(const ReplayAnswer& answer);

}  // namespace corescope
