// Starts short processes at a steady rate, and prints how many it started a second.

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

int main(int argc, char** argv) {
  if (argc < 4) {
    std::fputs("usage: churn COUNT PER-SECOND COMMAND...\n", stderr);
    return 2;
  }
  const long count = std::strtol(argv[1], nullptr, 10);
  const std::chrono::nanoseconds interval(1'000'000'000 / std::strtol(argv[2], nullptr, 10));
  const auto start = std::chrono::steady_clock::now();
  for (long started = 0; started < count; ++started) {
    std::this_thread::sleep_until(start + started * interval);
    if (posix_spawnp(nullptr, argv[3], nullptr, nullptr, argv + 3, environ) != 0) return 1;
    while (waitpid(-1, nullptr, WNOHANG) > 0) {
    }
  }
  while (wait(nullptr) > 0) {
  }
  std::printf("%.1f\n", static_cast<double>(count) /
                            std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  return 0;
}
