// Waits in known ways, and says for how long by its own clock.

#include <arpa/inet.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

// `noipa` keeps GCC from folding the functions that differ only in their names. Clang does not know it.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wunknown-attributes"
#endif

namespace waiting {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Length = std::chrono::nanoseconds;

/// Each function counts here last, so that no call becomes a jump.
volatile long steps = 0;

[[gnu::always_inline]] inline void count_step() { steps = steps + 1; }

[[gnu::always_inline]] inline void sleep_for(Length length) {
  const timespec time{length / 1s, (length % 1s).count()};
  nanosleep(&time, nullptr);
  count_step();
}

[[gnu::always_inline]] inline void read_byte(int file) {
  char byte = 0;
  steps = steps + read(file, &byte, 1);
}

[[gnu::always_inline]] inline void write_byte(int file) { steps = steps + write(file, "x", 1); }

// --- Totals. ---

Length cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1s + Length(time.tv_nsec);
}

struct Timed {
  long microseconds = 0;
  Length in_calls{};
};

template <long kMicroseconds>
[[gnu::noipa]] Timed sleep_us() {
  const auto start = Clock::now();
  sleep_for(kMicroseconds * 1us);
  return {kMicroseconds, Clock::now() - start};
}

/// Takes the stacks in turn, each for as many calls as it needs, and prints the seconds of each. The last
/// number is the thread's time on a CPU, which its calls include, shared out by the number of calls.
void time_stacks(const std::vector<Timed (*)()>& stacks, Length each) {
  std::vector<Timed> totals(stacks.size());
  std::vector<long> calls(stacks.size());
  long all_calls = 0;
  for (bool goes_on = true; std::exchange(goes_on, false);) {
    for (size_t place = 0; place < stacks.size(); ++place) {
      if (totals[place].in_calls >= each) continue;
      const Timed one = stacks[place]();
      totals[place] = {one.microseconds, totals[place].in_calls + one.in_calls};
      ++calls[place];
      ++all_calls;
      goes_on = true;
    }
  }
  const Length on_cpu = cpu_time();
  for (size_t place = 0; place < stacks.size(); ++place) {
    std::printf("sleep_us<%ldl> %.6f %.6f\n", totals[place].microseconds,
                std::chrono::duration<double>(totals[place].in_calls).count(),
                std::chrono::duration<double>(on_cpu * calls[place] / all_calls).count());
  }
}

void time_all(Length each, bool has_longest) {
  const auto in_thread = [each](std::vector<Timed (*)()> stacks) {
    return std::jthread([each, stacks = std::move(stacks)] {
      prctl(PR_SET_TIMERSLACK, 1);
      time_stacks(stacks, each);
    });
  };
  const std::array threads{
      in_thread({sleep_us<20>}), in_thread({sleep_us<100>, sleep_us<1'000>, sleep_us<5'000>}),
      in_thread({sleep_us<300>, sleep_us<12'000>}), in_thread({sleep_us<100'000>, sleep_us<1'000'000>})};
  if (has_longest) time_stacks({sleep_us<10'000'000>}, each);
}

// --- Reasons and wakers. ---

constexpr Length kDelay = 300ms;
std::mutex table;

[[gnu::noipa]] void await_pipe(int file) { read_byte(file); }
[[gnu::noipa]] void feed_pipe(int file) { write_byte(file); }
[[gnu::noipa]] void await_packet(int file) { read_byte(file); }
[[gnu::noipa]] void send_packet(int file) { write_byte(file); }
[[gnu::noipa]] void take_a_nap() { sleep_for(kDelay); }

[[gnu::noipa]] void await_event(int file) {
  const int events = epoll_create1(0);
  epoll_event event{EPOLLIN, {}};
  epoll_ctl(events, EPOLL_CTL_ADD, file, &event);
  epoll_wait(events, &event, 1, -1);
  read_byte(file);
}

[[gnu::noipa]] void await_child() {
  if (fork() == 0) {
    sleep_for(kDelay);
    _exit(0);
  }
  wait(nullptr);
  count_step();
}

[[gnu::noipa]] void await_table() {
  const std::scoped_lock lock(table);
  count_step();
}

[[gnu::noipa]] void crunch(Length length) {
  for (const auto end = Clock::now() + length; Clock::now() < end;) {
    for (int step = 0; step < 100'000; ++step) count_step();
  }
}

[[gnu::noipa]] void hold_table(void (*meanwhile)(int), int file) {
  table.lock();
  const std::jthread victim(await_table);
  meanwhile(file);
  table.unlock();
}

/// A socket that sends to itself.
int loopback_socket() {
  const int both_ends = socket(AF_INET, SOCK_DGRAM, 0);
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  auto* const name = reinterpret_cast<sockaddr*>(&address);
  if (both_ends < 0 || bind(both_ends, name, size) != 0 || getsockname(both_ends, name, &size) != 0 ||
      connect(both_ends, name, size) != 0)
    std::abort();
  return both_ends;
}

std::jthread later(void (*act)(int), int file) {
  return std::jthread([act, file] {
    sleep_for(kDelay);
    act(file);
  });
}

void wait_for_each_reason() {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) std::abort();
  const int socket = loopback_socket();
  take_a_nap();
  await_child();
  for (void (*await)(int) : {await_packet, await_event}) {
    const std::jthread sender = later(send_packet, socket);
    await(socket);
  }
  hold_table([](int) { crunch(kDelay); }, 0);
  const std::jthread feeder = later(feed_pipe, ends[1]);
  hold_table(await_pipe, ends[0]);
}

// --- Pools. ---

[[gnu::noipa]] void* await_work(void* timeout) {
  static std::mutex mutex;
  static std::condition_variable never;
  std::unique_lock lock(mutex);
  for (;;) never.wait_for(lock, *static_cast<const Length*>(timeout));
}

/// The pool only ever times out. Another thread works, and is once kept from it for half a second.
void keep_pool(long threads, Length timeout, Length length) {
  pthread_attr_t small{};
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, size_t{64} << 10);
  for (pthread_t thread{}; threads-- > 0;) pthread_create(&thread, &small, await_work, &timeout);
  std::thread([] {
    for (;; sleep_for(2ms)) await_table();
  }).detach();
  std::puts("ready");
  std::fflush(stdout);
  sleep_for(length * 3 / 4);
  table.lock();
  sleep_for(500ms);
  table.unlock();
  sleep_for(length / 4);
  _exit(0);
}

/// For each byte of its input, prints the nanoseconds of a context switch. Run it on one CPU.
void play_ping_pong(long rounds) {
  std::array<int, 2> there{};
  std::array<int, 2> back{};
  if (pipe(there.data()) != 0 || pipe(back.data()) != 0) std::abort();
  std::thread([&] {
    for (;; write_byte(back[1])) read_byte(there[0]);
  }).detach();
  while (std::getchar() != EOF) {
    const auto start = Clock::now();
    for (long round = 0; round < rounds; ++round) {
      write_byte(there[1]);
      read_byte(back[0]);
    }
    std::printf("%ld\n", (Clock::now() - start).count() / (2 * rounds));
    std::fflush(stdout);
  }
  _exit(0);
}

}  // namespace waiting

int main(int argc, char** argv) {
  using namespace waiting;
  const auto number = [argv](int place) { return std::strtol(argv[place], nullptr, 10); };
  const std::string_view job = argc > 1 ? argv[1] : "";
  if (job == "reasons") {
    wait_for_each_reason();
  } else if ((job == "timed" || job == "timed-long") && argc == 3) {
    time_all(number(2) * 1ms, job == "timed-long");
  } else if (job == "pool" && argc == 5) {
    keep_pool(number(2), number(3) * 1ms, number(4) * 1s);
  } else if (job == "ping-pong" && argc == 3) {
    play_ping_pong(number(2));
  } else {
    std::fputs(
        "usage: waiting reasons | timed[-long] MS | pool THREADS TIMEOUT-MS SECONDS | ping-pong ROUNDS\n",
        stderr);
    return 2;
  }
  return 0;
}
