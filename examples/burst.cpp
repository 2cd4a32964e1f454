// Stages an incident: saturates one CPU for a moment, in its own code or in the kernel. It is built as
// distributions build programs, optimised and without frame pointers. Prints when the burst began and ended.

#include <sched.h>
#include <sys/random.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>

namespace shop {

using Clock = std::chrono::system_clock;

/// Each function stores its callee's result here, so that no call becomes a jump.
volatile uint64_t result = 0;

[[gnu::noinline]] uint64_t hash_tokens(uint64_t seed) {
  for (int round = 0; round < 200'000; ++round) seed = (seed ^ (seed >> 29)) * 0x9e3779b97f4a7c15 + 1;
  return seed;
}

[[gnu::noinline]] void parse_headers() { result = hash_tokens(result); }

[[gnu::noinline]] uint64_t read_entropy() {
  static std::array<uint8_t, 256 << 10> bytes;
  return getrandom(bytes.data(), bytes.size(), GRND_INSECURE) > 0 ? bytes[0] : 0;
}

[[gnu::noinline]] void rotate_keys() { result = read_entropy(); }

[[gnu::noinline]] void serve_requests(bool in_kernel, Clock::time_point until) {
  while (Clock::now() < until) in_kernel ? rotate_keys() : parse_headers();
}

double unix_seconds(Clock::time_point time) {
  return std::chrono::duration<double>(time.time_since_epoch()).count();
}

}  // namespace shop

int main(int argc, char** argv) {
  if (argc != 4 && argc != 5) {
    std::fputs("usage: burst CPU user|kernel MILLISECONDS [QUIET-MILLISECONDS]\n", stderr);
    return 2;
  }
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(std::strtoul(argv[1], nullptr, 10), &cpus);
  if (sched_setaffinity(0, sizeof cpus, &cpus) != 0) {
    std::perror("burst: cannot run on that CPU");
    return 1;
  }
  const std::chrono::milliseconds quiet(argc == 5 ? std::strtol(argv[4], nullptr, 10) : 0);
  std::this_thread::sleep_for(quiet);
  const auto start = shop::Clock::now();
  shop::serve_requests(std::string_view(argv[2]) == "kernel",
                       start + std::chrono::milliseconds(std::strtol(argv[3], nullptr, 10)));
  std::printf("%.3f %.3f\n", shop::unix_seconds(start), shop::unix_seconds(shop::Clock::now()));
  std::this_thread::sleep_for(quiet);
  return 0;
}
