#pragma once

#include <map>
#include <random>
#include <string>
#include <vector>

#include "recorder/host/host_paths.h"
#include "tests/support/scratch.h"

namespace corescope {

/// Folders that look like the /proc and /sys of a busy machine with cgroup v2.
class FakeHost {
 public:
  FakeHost(size_t cpus, size_t interrupts, size_t cgroups);

  /// Lets every counter grow as in one second. Of the cgroups, one in ten runs.
  void advance();
  /// In place, as the kernel's files change under an open descriptor.
  void write(const std::string& name, std::string_view text) const;
  HostPaths paths() const { return {root_.path() + "/proc", root_.path() + "/sys"}; }

 private:
  uint64_t grown(const std::string& counter, uint64_t least, uint64_t most);
  void advance_cpus();
  void advance_interrupts();

  Scratch root_;
  size_t cpus_, interrupts_, cgroups_;
  std::mt19937 random_{1};
  std::map<std::string, uint64_t> counters_;
};

}  // namespace corescope
