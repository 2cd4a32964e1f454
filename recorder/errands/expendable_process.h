#pragma once

#include <functional>

namespace corescope {

/// Calls `work` in a process that shares this one's memory and none of its descriptors, and waits for it.
///
/// Once a FUSE server has read a request, not even SIGKILL ends the wait for its answer. A thread in that
/// wait would keep the recorder from ever exiting, and with it the lock on its folder and its perf events.
/// This process is simply left behind, and dies when the file answers.
///
/// `work` borrows the calling thread's stack and thread-local storage, so it behaves as that thread would. It
/// must not throw. Where no process can be started, the thread calls it itself.
/// False if somebody has killed the process. `work` has then stopped half way, and freed nothing.
bool run_in_expendable_process(const std::function<void()>& work);

}  // namespace corescope
