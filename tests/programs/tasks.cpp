// Goes through what can happen to a process, and spins in another function after each step.

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>
#include <thread>

#include "spinning.h"

// Their lengths differ so that the compiler cannot merge them.
extern "C" {
[[gnu::noinline]] void at_start() { spin_for(100); }
[[gnu::noinline]] void after_fork() { spin_for(101); }
[[gnu::noinline]] void after_rename() { spin_for(102); }
[[gnu::noinline]] void after_exec() { spin_for(103); }
[[gnu::noinline]] void after_main_thread() { spin_for(104); }
[[gnu::noinline]] void under_given_name(int64_t milliseconds) { spin_for(milliseconds); }

[[gnu::noinline]] int recurse(int depth) {
  volatile int kept = depth;
  if (depth == 0) spin_for(105);
  return depth == 0 ? 0 : recurse(depth - 1) + kept;
}
}

int main(int argc, char** argv) {
  const std::string_view step = argc > 1 ? argv[1] : "";
  if (step == "name" && argc == 3) {
    prctl(PR_SET_NAME, argv[2]);
    under_given_name(200);
  } else if (step == "deep" && argc == 3) {
    recurse(static_cast<int>(std::strtol(argv[2], nullptr, 10)));
  } else if (step == "exec") {
    after_exec();
    std::thread([] {
      prctl(PR_SET_NAME, "survivor");
      after_main_thread();
    }).detach();
    pthread_exit(nullptr);
  } else {
    at_start();
    if (fork() == 0) {
      after_fork();
      prctl(PR_SET_NAME, "renamed");
      after_rename();
      execl("/proc/self/exe", "tasks", "exec", nullptr);
    }
    wait(nullptr);
  }
  return 0;
}
