#include "recorder/errands/running_processes.h"

#include "recorder/host/live_machine.h"
#include "recorder/host/proc_files.h"

namespace corescope {

size_t add_running_processes(std::span<const Pid> pids, ErrandThreads& errands, Symbolizer& symbolizer) {
  // Enough to pass many that hang, and few enough that their answers take little memory.
  constexpr size_t kAskedAtOnce = 32;
  constexpr Nanos kPatience = 400ms;
  struct Progress {
    size_t unanswered = 0;
    size_t forbidden = 0;
  };
  const auto progress = std::make_shared<Progress>();
  // An answer that comes after the recording has begun is older than the records, and is dropped.
  const auto take = [weak = std::weak_ptr(progress),
                     &symbolizer](const std::optional<ProcessSnapshot>& process) {
    const auto alive = weak.lock();
    if (!alive) return;
    --alive->unanswered;
    if (process) symbolizer.add_running(*process);
    if (process && process->is_forbidden) ++alive->forbidden;
  };
  for (size_t next = 0;; errands.collect()) {
    for (; next < pids.size() && progress->unanswered < kAskedAtOnce; ++next) {
      const auto read = [pid = pids[next]](Machine& machine) { return machine.read_process(pid); };
      if (send_errand(errands, Errand::kProc, {}, read, take)) ++progress->unanswered;
    }
    if (progress->unanswered == 0 || !errands.await_news(kPatience)) return progress->forbidden;
  }
}

void meet_runtimes(ErrandThreads& errands, Symbolizer& symbolizer) {
  constexpr Nanos kPatience = 500ms;
  const MonoTime end = std::chrono::steady_clock::now() + kPatience;
  // The last errands are those that the runtimes themselves have sent.
  while ((!symbolizer.meet_runtimes() || errands.is_busy()) && std::chrono::steady_clock::now() < end) {
    errands.await_news(20ms);
    errands.collect();
  }
}

std::vector<StackProblem> survey_runtimes() {
  const auto machine = std::make_shared<LiveMachine>();
  ErrandThreads errands(machine, 0, [] {});
  Symbolizer symbolizer(*machine, errands, {});
  add_running_processes(list_processes({}), errands, symbolizer);
  meet_runtimes(errands, symbolizer);
  return symbolizer.take_problems();
}

}  // namespace corescope
