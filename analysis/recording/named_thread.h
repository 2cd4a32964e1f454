#pragma once

#include <string>

#include "analysis/recording/labels.h"

namespace corescope {

/// A thread, with printable names.
struct NamedThread {
  Pid pid = -1;
  Pid tid = -1;
  std::string comm, process;
  std::string cgroup;  ///< The path as it was recorded; empty if unknown.

  static NamedThread of(const Dictionary& dictionary, ThreadId id);
  auto operator<=>(const NamedThread&) const = default;
};

}  // namespace corescope
