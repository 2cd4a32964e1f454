// The programs of the staged incidents. Each does one job for some seconds, on the CPUs that it is given.

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <vector>

namespace staged {

using namespace std::chrono_literals;
using Clock = std::chrono::system_clock;

/// Each function stores its callee's result here, so that no call becomes a jump.
volatile uint64_t result = 0;

double unix_seconds(Clock::time_point time) {
  return std::chrono::duration<double>(time.time_since_epoch()).count();
}

[[gnu::always_inline]] inline void compute(int rounds, uint64_t factor) {
  for (int round = 0; round < rounds; ++round) result = (result * factor) + 1;
}

[[gnu::noinline]] void encode_frame() { compute(100'000, 3); }
[[gnu::noinline]] void collect_metrics() { compute(2'000, 5); }
[[gnu::noinline]] void handle_request() { compute(5'000, 7); }

/// Prints the frames of each whole second, as CSV.
void encode(Clock::time_point until) {
  std::puts("time,frames");
  const auto first = std::chrono::ceil<std::chrono::seconds>(Clock::now());
  for (auto second = first; second <= until; second += 1s) {
    int frames = 0;
    for (; Clock::now() < second; ++frames) encode_frame();
    if (second != first) std::printf("%.0f,%d\n", unix_seconds(second - 1s), frames);
  }
}

/// Prints when each turn began and ended.
void interrupt(Clock::time_point until, std::chrono::milliseconds length, std::chrono::milliseconds period) {
  std::vector<std::pair<Clock::time_point, Clock::time_point>> turns;
  turns.reserve(1000);
  for (auto due = Clock::now() + period; due < until; due += period) {
    std::this_thread::sleep_until(due);
    const auto start = Clock::now();
    while (Clock::now() < start + length) collect_metrics();
    turns.emplace_back(start, Clock::now());
  }
  std::this_thread::sleep_until(until);
  for (const auto& [start, end] : turns) std::printf("%.6f %.6f\n", unix_seconds(start), unix_seconds(end));
}

/// A light thread, which wakes every millisecond and does next to nothing.
void tick(Clock::time_point until) {
  while (Clock::now() < until) std::this_thread::sleep_for(1ms);
}

[[gnu::noinline]] void log_debug(int file) {
  constexpr std::string_view kLine = "DEBUG handled one more request\n";
  if (write(file, kLine.data(), kLine.size()) < 0 || fsync(file) != 0) std::perror("workload: cannot log");
  result = result + 1;
}

void serve(Clock::time_point until, int log) {
  while (Clock::now() < until) {
    handle_request();
    log_debug(log);
  }
}

/// In small pieces, for each of which the kernel finds its place in the file anew.
[[gnu::noinline]] void scrape(Clock::time_point until, int file) {
  std::array<char, 64> text{};
  while (Clock::now() < until) {
    if (read(file, text.data(), text.size()) <= 0) lseek(file, 0, SEEK_SET);
  }
}

/// To a socket of its own, so the packets never leave the machine.
[[gnu::noinline]] void flood(Clock::time_point until) {
  const int both_ends = socket(AF_INET, SOCK_DGRAM, 0);
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  auto* const name = reinterpret_cast<sockaddr*>(&address);
  if (both_ends < 0 || bind(both_ends, name, size) != 0 || getsockname(both_ends, name, &size) != 0 ||
      connect(both_ends, name, size) != 0) {
    std::perror("workload: cannot use the loopback interface");
    return;
  }
  while (Clock::now() < until) result = send(both_ends, "x", 1, 0);
}

}  // namespace staged

int main(int argc, char** argv) {
  const auto number = [argv](int place) { return std::strtol(argv[place], nullptr, 10); };
  const std::string_view job = argc > 2 ? argv[1] : "";
  const auto until = staged::Clock::now() + std::chrono::seconds(argc > 2 ? number(2) : 0);
  const int file =
      argc == 4 ? open(argv[3], job == "serve" ? O_WRONLY | O_CREAT | O_APPEND : O_RDONLY, 0600) : 0;
  if (file < 0) {
    std::perror(argv[3]);
    return 1;
  }
  if (job == "encode") {
    staged::encode(until);
  } else if (job == "interrupt" && argc == 5) {
    staged::interrupt(until, std::chrono::milliseconds(number(3)), std::chrono::milliseconds(number(4)));
  } else if (job == "serve" && argc == 4) {
    staged::serve(until, file);
  } else if (job == "scrape" && argc == 4) {
    staged::scrape(until, file);
  } else if (job == "tick") {
    staged::tick(until);
  } else if (job == "flood") {
    staged::flood(until);
  } else {
    std::fputs(
        "usage: workload encode|flood|tick SECONDS | serve|scrape SECONDS FILE | "
        "interrupt SECONDS MS EVERY-MS\n",
        stderr);
    return 2;
  }
  return 0;
}
