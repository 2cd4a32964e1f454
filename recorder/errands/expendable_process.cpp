#include "recorder/errands/expendable_process.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

namespace corescope {
namespace {

// Sanitizers take such a process for a fork, and lose track of the memory that it shares.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kCanShareMemory = false;
#else
constexpr bool kCanShareMemory = true;
#endif

struct Assignment {
  const std::function<void()>& work;
  pid_t parent;
};

int carry_out(void* argument) {
  const Assignment& assignment = *static_cast<const Assignment*>(argument);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != assignment.parent) return 0;
  ::closefrom(0);
  assignment.work();
  return 0;
}

}  // namespace

// Its large frame must not become part of a caller's, whose stacks would then be too deep to record.
[[gnu::noinline]] bool run_in_expendable_process(const std::function<void()>& work) {
  constexpr size_t kStackBytes = size_t{512} << 10;
  alignas(16) std::array<char, kStackBytes> stack;
  Assignment assignment{work, ::getpid()};
  // With no exit signal, so that it wakes nobody who waits for the user's command.
  const pid_t child =
      kCanShareMemory ? ::clone(carry_out, stack.data() + stack.size(), CLONE_VM, &assignment) : -1;
  if (child < 0) {
    work();
    return true;
  }
  // Not the C library's wait, which writes to the thread-local storage that is lent out.
  int status = 0;
  while (::syscall(SYS_wait4, child, &status, __WALL, nullptr) != child) {
  }
  // After a crash the memory cannot be trusted, as after that of a thread.
  if (WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL) std::abort();
  return WIFEXITED(status);
}

}  // namespace corescope
