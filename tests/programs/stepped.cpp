// A test steps through this one instruction at a time, and unwinds at each. It passes through lazy PLT
// entries, the dynamic loader, prologues, several epilogues in one function, a frame of variable size,
// the vDSO and a signal handler.

#include <alloca.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <ctime>

extern "C" {

volatile long seen = 0;

[[gnu::noinline]] long leaf(long value) { return value + strtol("12", nullptr, 10); }

[[gnu::noinline]] long two_exits(long value) {
  const long first = leaf(value);
  if (__builtin_expect(first % 2, 0) == 0) return first + value;
  seen = leaf(first);
  return leaf(value) * first * seen;
}

[[gnu::noinline]] long variable_frame(long size) {
  auto* bytes = static_cast<volatile char*>(alloca(size));
  bytes[0] = 1;
  return two_exits(bytes[0]) + two_exits(bytes[0] + 1);
}

void handler(int number) { seen = leaf(number); }

[[gnu::noinline]] void signalled() {
  kill(getpid(), SIGUSR1);
  seen = 1;
}

[[gnu::noinline]] void tour() {
  seen = variable_frame(seen + 100);
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  signalled();
  seen = now.tv_sec;
}
}

int main() {
  signal(SIGUSR1, handler);
  raise(SIGSTOP);
  tour();
  raise(SIGSTOP);
  return 0;
}
