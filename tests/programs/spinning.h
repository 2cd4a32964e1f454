#pragma once

#include <chrono>
#include <cstdint>

/// Uses `milliseconds` of this thread's CPU time in the calling function, however busy the machine is.
[[gnu::always_inline]] inline void spin_for(int64_t milliseconds) {
  const auto used = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (time.tv_sec * 1'000'000) + (time.tv_nsec / 1000);
  };
  for (const int64_t end = used() + (milliseconds * 1000); used() < end;) {
    for (int round = 0; round < 200'000; ++round) asm volatile("");
  }
}
