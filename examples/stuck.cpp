// A small service for the staged incidents of waiting: a pool of workers, a trickle of requests and a
// journal.

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <functional>
#include <mutex>
#include <string_view>
#include <thread>

namespace shop {

using namespace std::chrono_literals;

/// Each function counts here last, so that no call becomes a jump.
volatile int steps = 0;

std::mutex queue_mutex;
std::condition_variable has_requests;
std::deque<std::function<void()>> requests;

std::mutex orders, stock, journal;

void submit(std::function<void()> request) {
  const std::scoped_lock lock(queue_mutex);
  requests.push_back(std::move(request));
  has_requests.notify_one();
}

[[gnu::noinline]] std::function<void()> next_request() {
  std::unique_lock lock(queue_mutex);
  has_requests.wait(lock, [] { return !requests.empty(); });
  std::function<void()> request = std::move(requests.front());
  requests.pop_front();
  return request;
}

[[gnu::noinline]] void work() {
  for (;;) next_request()();
}

[[gnu::noinline]] void show_prices() { steps = steps + 1; }

// These two take the same locks in opposite orders.

[[gnu::noinline]] void place_order() {
  const std::scoped_lock first(orders);
  std::this_thread::sleep_for(50ms);
  const std::scoped_lock second(stock);
  steps = steps + 1;
}

[[gnu::noinline]] void cancel_order() {
  const std::scoped_lock first(stock);
  std::this_thread::sleep_for(50ms);
  const std::scoped_lock second(orders);
  steps = steps + 1;
}

[[gnu::noinline]] void note_visit() {
  const std::scoped_lock lock(journal);
  steps = steps + 1;
}

[[gnu::noinline]] void flush_journal(int file) {
  static const std::string page(size_t{64} << 10, 'x');
  const std::scoped_lock lock(journal);
  if (pwrite(file, page.data(), page.size(), 0) < 0 || fsync(file) != 0) std::perror("stuck: cannot flush");
  steps = steps + 1;
}

[[gnu::noinline]] void keep_journal(int file) {
  for (;; std::this_thread::sleep_for(200ms)) flush_journal(file);
}

}  // namespace shop

int main(int argc, char** argv) {
  using namespace shop;
  const std::string_view job = argc > 2 ? argv[1] : "";
  const int file = job == "journal" && argc == 4 ? open(argv[3], O_WRONLY | O_CREAT, 0600) : -1;
  if (job != "deadlock" && file < 0) {
    std::fputs("usage: stuck deadlock SECONDS | journal SECONDS NEW-FILE\n", stderr);
    return 2;
  }
  for (int worker = 0; worker < 8; ++worker) std::thread(work).detach();
  if (file >= 0) std::thread(keep_journal, file).detach();
  const long rounds = std::strtol(argv[2], nullptr, 10) * 50;
  for (long round = 0; round < rounds; ++round) {
    submit(file >= 0 ? note_visit : show_prices);
    if (file < 0 && round == rounds / 2) {
      submit(place_order);
      submit(cancel_order);
    }
    std::this_thread::sleep_for(20ms);
  }
  // Its threads never end.
  _exit(0);
}
