// Waits and their chains in words, for every front. All results are printable.
#pragma once

#include "analysis/waits/wait_list.h"

namespace corescope {

/// " for a lock", or empty if it is unknown.
std::string_view reason_phrase(WaitReason reason);

/// "pthread_mutex_lock < look_up_price < work". It starts at the program's last call into the C library or
/// the kernel. A stack that is all in the kernel starts outside the scheduler.
std::string describe_stack(std::span<const FlameName> stack, size_t most_frames);

/// "pool 4211 and 3 more wait for a lock in look_up_price".
std::string describe_wait(const ListedWait& wait);

/// A line for the waker, and one for what each thread of the chain did meanwhile.
std::vector<std::string> describe_chain(const ListedWait& wait, size_t most_frames);

}  // namespace corescope
