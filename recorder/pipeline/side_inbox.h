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
  /// Past a limit in bytes, drops the records, and later says so in a mark.
  void add(SideRecords records);
  SideRecords take(MonoTime now);

  void note_samples(const Block& block, const Dictionary& dictionary);
  /// Of the latest block, the busiest first.
  std::vector<BusyThread> busy_threads() const;

 private:
  mutable std::mutex mutex_;
  SideRecords records_;
  size_t bytes_ = 0;
  uint64_t dropped_ = 0;
  std::optional<MonoInterval> dropped_intervals_;
  std::vector<BusyThread> busy_;
};

}  // namespace corescope
