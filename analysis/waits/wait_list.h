#pragma once

#include "analysis/waits/chains.h"

namespace corescope {

struct ListedWait {
  ThreadAt thread;
  std::optional<ThreadAt> waker;
  WallInterval span;
  Nanos inside{};  ///< The part of the span that is in the selection.
  Nanos queued{};
  Nanos weight{};  ///< With the like waits that were not kept.
  Nanos usual{};   ///< 0 if unknown.
  size_t rare_occasions = 0;
  CpuId cpu{};
  WaitReason reason = WaitReason::unknown;
  WaitVerdict verdict = WaitVerdict::usual;
  bool is_open = false;
  bool began_earlier = false;
  bool was_killed = false;  ///< It never got what it waited for: its process was ended.
  /// Threads of one pool that waited at one place at the same time have the same number, and follow each
  /// other.
  size_t group = 0;
  size_t group_size = 1;
  float score = 0;
  std::vector<ChainLink> chain;  ///< From its waker to the root.
};

struct WaitListRequest {
  size_t groups = 20;
  size_t of_each_group = SIZE_MAX;
  /// Only the waits that were still going on at the end of the selection.
  bool is_of_last_moment = false;
  /// Only those of which this holds. All if it is empty.
  std::function<bool(const SeenWait&)> is_wanted;
};

struct WaitList {
  std::vector<ListedWait> waits;  ///< The most unusual first.
  size_t unlisted = 0;            ///< Those that did not fit.
  size_t idle = 0;                ///< Those that were put aside.
  /// The selection is of chosen threads that did nothing unusual, so their idle waits are listed too.
  bool has_only_usual = false;
  WaitCaveats caveats;
};

WaitList list_waits(const Inquiry& inquiry, const Query& query, const WaitListRequest& request);

}  // namespace corescope
