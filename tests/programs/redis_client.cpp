// Keeps one request in flight on each of several connections to Redis, until its input ends.
// For each byte of input it prints a line about the time since the byte before:
// the requests a second, and the 99th percentile of their latency in microseconds.

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kConnections = 16;
constexpr unsigned kKeys = 10'000;

void require(bool done, const char* what) {
  if (done) return;
  std::perror(what);
  std::exit(1);
}

int connect_to(std::string_view path) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const int connection = socket(AF_UNIX, SOCK_STREAM, 0);
  require(connection >= 0 && connect(connection, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0,
          address.sun_path);
  return connection;
}

/// A third of the requests write. Each reply is a few bytes, and so comes in one read.
Clock::time_point send_request(int connection, unsigned number) {
  const std::string key = "key:" + std::to_string(number % kKeys);
  const std::string request = number % 3 == 0 ? "SET " + key + " value\r\n" : "GET " + key + "\r\n";
  const auto now = Clock::now();
  require(write(connection, request.data(), request.size()) == std::ssize(request), "write");
  return now;
}

void print_period(std::vector<Clock::duration>& latencies, Clock::duration length) {
  const auto tail = latencies.begin() + (std::ssize(latencies) * 99 / 100);
  std::ranges::nth_element(latencies, tail);
  std::printf("%.1f %.2f\n",
              static_cast<double>(latencies.size()) / std::chrono::duration<double>(length).count(),
              latencies.empty() ? 0 : std::chrono::duration<double, std::micro>(*tail).count());
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: redis-client SOCKET\n", stderr);
    return 2;
  }
  std::array<pollfd, kConnections + 1> watched{};
  std::array<Clock::time_point, kConnections> sent_at{};
  unsigned requests = 0;
  for (size_t index = 0; index < kConnections; ++index) {
    watched[index] = {connect_to(argv[1]), POLLIN, 0};
    sent_at[index] = send_request(watched[index].fd, requests++);
  }
  watched.back() = {STDIN_FILENO, POLLIN, 0};

  std::vector<Clock::duration> latencies;
  std::array<char, 256> reply{};
  for (auto start = Clock::now(); poll(watched.data(), watched.size(), -1) > 0;) {
    for (size_t index = 0; index < kConnections; ++index) {
      if (watched[index].revents == 0) continue;
      require(read(watched[index].fd, reply.data(), reply.size()) > 0 && reply[0] != '-', "Redis's reply");
      latencies.push_back(Clock::now() - sent_at[index]);
      sent_at[index] = send_request(watched[index].fd, requests++);
    }
    if (watched.back().revents == 0) continue;
    if (read(STDIN_FILENO, reply.data(), 1) != 1) return 0;
    print_period(latencies, Clock::now() - start);
    latencies.clear();
    start = Clock::now();
  }
  return 1;
}
