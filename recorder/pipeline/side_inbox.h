#pragma once

#include <mutex>

#include "formats/model/dictionary.h"
#include "formats/model/samples.h"

namespace corescope {

struct BusyThread {
  Pid pid = 0;
  Pid tid = 0;
  std::string comm;
  std::string process;
  std::string cgroup;
};

/// Where the threads that read counters, marks and tracepoints leave them for the next block, and where they
/// learn what the samples show to be busy. Any thread may use it, and none waits.
class SideInbox {
 public:
  explicit SideInbox(size_t most_bytes = size_t{48} << 20) : most_bytes_(most_bytes) {}

  /// Past the limit, drops the records, and later says so in a mark.
  void add(SideRecords records);
  /// They count against the limit until they are given to `release`.
  SideRecords take(MonoTime now);
  void release(const SideRecords& records);

  void note_samples(const Block& block, const Dictionary& dictionary);
  /// Of the latest block, the busiest first.
  std::vector<BusyThread> busy_threads() const;

 private:
  size_t most_bytes_;
  mutable std::mutex mutex_;
  SideRecords records_;
  size_t bytes_ = 0;
  uint64_t dropped_ = 0;
  std::optional<MonoInterval> dropped_intervals_;
  std::vector<BusyThread> busy_;
};

}  // namespace corescope
