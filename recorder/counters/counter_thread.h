#pragma once

#include "recorder/counters/source_set.h"

namespace corescope {

/// Reads the counters at each whole second of the wall clock, on a thread that nothing ever waits for long.
class CounterThread {
 public:
  CounterThread(CounterOptions options, std::vector<SourceKind> kinds, std::shared_ptr<SideInbox> inbox);
  CounterThread(const CounterThread&) = delete;
  /// Takes a last reading, if that is quick.
  ~CounterThread();

  /// Call about once a second. Leaves a thread that hangs to its fate, and starts another.
  void supervise();

 private:
  struct Shared;
  void start();

  std::shared_ptr<Shared> shared_;
};

}  // namespace corescope
