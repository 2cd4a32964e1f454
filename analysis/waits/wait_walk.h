#pragma once

#include <functional>

#include "analysis/waits/wait_window.h"

namespace corescope {

/// True if some segment in `span` has waits.
bool has_waits(const Recording& recording, WallInterval span);
/// The part of `span` that has samples and no waits.
Nanos time_without_waits(const Recording& recording, WallInterval span);
/// If none has, the first says why, and the second throws that.
std::optional<Note> lack_of_waits(const Recording& recording, WallInterval span);
void need_waits(const Recording& recording, WallInterval span);

/// Throws if the query's samples are not of time, and so cannot be added to waits.
void need_time_of_samples(const Recording& recording, const Query& query);

/// True if the query or the recording is of chosen threads, and not of a whole machine.
bool is_narrowed(const Recording& recording, const Query& query);
/// Unless the query says otherwise, a whole machine is shown without its idle waits.
bool shows_idle_waits(const Recording& recording, const Query& query);

/// What a walk would find to be missing, for an answer that does not walk or must say so first.
WaitCaveats wait_caveats_in(const Inquiry& inquiry, const Query& query);

/// Takes a window, and the part of the query's time that it is for. The window reaches further each way.
using WaitWindowVisitor = std::function<void(const WaitWindow& window, WallInterval part)>;

/// Goes through the query's time in order, a few minutes at once. With `judges`, the waits have verdicts.
WaitCaveats walk_wait_windows(const Inquiry& inquiry, const Query& query, bool judges,
                              const WaitWindowVisitor& visit);

/// A selected wait, as far as it lies in one part of the query's time.
struct WaitPart {
  const SeenWait* wait = nullptr;
  Nanos weight{};
  bool is_first = false;  ///< The others only carry on a wait that an earlier part had.
};
using WaitPartsVisitor = std::function<void(std::span<const WaitPart> parts, WallInterval time)>;

/// The same for only the waits that count. Their weights leave out the time in `except`.
WaitCaveats walk_waits(const Inquiry& inquiry, const Query& query, WallInterval except,
                       const WaitPartsVisitor& visit);

}  // namespace corescope
