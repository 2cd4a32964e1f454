#include "recorder/control/own_process.h"

#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <ctime>
#include <thread>

#include "formats/error.h"
#include "formats/text/quantities.h"

namespace corescope {

Nanos thread_cpu_time() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1s + Nanos(time.tv_nsec);
}

bool start_detached_thread(std::function<void()> work) {
  try {
    std::thread(std::move(work)).detach();
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

void return_freed_memory_promptly() {
  // By itself glibc raises this limit to 32 MiB, and then keeps the tables of programs that are long gone.
  constexpr int kOwnMappingBytes = 512 << 10;
  ::mallopt(M_MMAP_THRESHOLD, kOwnMappingBytes);
  ::mallopt(M_TRIM_THRESHOLD, 4 * kOwnMappingBytes);
  // Enough that the draining thread has a heap, and so a lock, of its own. With many more, too much of what
  // one thread has freed would be of no use to the others.
  ::mallopt(M_ARENA_MAX, 16);
}

bool run_only_on(std::span<const CpuId> cpus) {
  std::array<cpu_set_t, kMaxCpus / CPU_SETSIZE> allowed{};
  for (const CpuId cpu : cpus) CPU_SET_S(index_of(cpu), sizeof allowed, allowed.data());
  return ::sched_setaffinity(0, sizeof allowed, allowed.data()) == 0;
}

void prepare_own_process(std::span<const CpuId> run_on) {
  for (const auto resource : {RLIMIT_NOFILE, RLIMIT_MEMLOCK}) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(resource, &limit);
  }
  // A limit of 1 is the kernel's sign to write no core even to a pipe, for which it ignores other limits.
  const rlimit no_core{1, 1};
  ::setrlimit(RLIMIT_CORE, &no_core);
  // A closed log and a file size limit are errors to handle, and no reason to die.
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);

  if (!run_on.empty() && !run_only_on(run_on)) {
    throw Error("cannot run on CPUs {}: none of them is online and in our cpuset; give --run-on others",
                format_cpu_list(run_on));
  }
}

void favour_this_thread() { ::setpriority(PRIO_PROCESS, static_cast<id_t>(::gettid()), -10); }

}  // namespace corescope
