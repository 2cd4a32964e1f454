#pragma once

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace corescope {

/// Calls `work` with each number below `count`, on several threads. Each thread has a copy of `work`. What
/// one throws ends them all, and is thrown again.
template <class Work>
void run_in_parallel(size_t count, const Work& work) {
  std::atomic<size_t> next = 0;
  const auto take_turns = [&] {
    Work own = work;
    const absl::Cleanup leave_nothing = [&] { next = count; };
    for (size_t position = next++; position < count; position = next++) own(position);
  };
  // Each thread holds a segment's dictionary, so their number bounds the memory.
  constexpr size_t kMostThreads = 8;
  const size_t threads = std::min({count, size_t{std::thread::hardware_concurrency()}, kMostThreads});
  std::vector<std::future<void>> others;
  for (size_t thread = 1; thread < threads; ++thread)
    others.push_back(std::async(std::launch::async, take_turns));
  take_turns();
  for (auto& other : others) other.get();
}

}  // namespace corescope
