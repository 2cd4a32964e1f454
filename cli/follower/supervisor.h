#pragma once

#include "cli/follower/follower_options.h"
#include "cli/follower/shared_state.h"

namespace corescope {

/// The follower's first process. It reads no recording itself, so it stays small and nothing in one can crash
/// it. It starts a worker whenever segments are sealed, and keeps the live worker running if there is one.
/// `channel` brings the numbers of finished segments, and its end is the end of all.
void supervise_workers(const FollowerOptions& options, File channel, HttpPort port, FollowerState& state);

}  // namespace corescope
