#pragma once

#include <string>
#include <tuple>

#include "analysis/recording/labels.h"

namespace corescope {

/// A thread, with printable names.
struct NamedThread {
  Pid pid = -1;
  Pid tid = -1;
  std::string comm, process;
  std::string cgroup;  ///< The path as it was recorded; empty if unknown.
  Workload workload;

  static NamedThread of(const Dictionary& dictionary, ThreadId id);

  /// The workload is no part of who a thread is: one segment may know it, and the one before not yet.
  auto identity() const { return std::tie(pid, tid, comm, process, cgroup); }
  auto operator<=>(const NamedThread& other) const { return identity() <=> other.identity(); }
  bool operator==(const NamedThread& other) const { return identity() == other.identity(); }
};

}  // namespace corescope
