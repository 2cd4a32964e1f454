#pragma once

#include <absl/container/flat_hash_map.h>

#include "symbolizer/process/process_table.h"

namespace corescope {

/// How long a cgroup that was read from /proc is believed. Nothing announces a move.
inline constexpr Nanos kCgroupTrust = 2s;

/// The paths of the cgroups that samples are in.
class CgroupNames {
 public:
  CgroupNames(Machine& machine, Errands& errands) : machine_(machine), errands_(errands) {}

  /// It keeps the names of groups that are gone before we look.
  void remember(uint64_t id, const std::string& path);

  /// For a sample at `time` that carries `id`. Empty if the sample is to wait, and "" if nobody knows.
  std::optional<std::string_view> path_of(const std::shared_ptr<Process>& process, uint64_t id, MonoTime time,
                                          Attempt& attempt);

 private:
  void read_again(const std::shared_ptr<Process>& process, uint64_t id, MonoTime time);

  Machine& machine_;
  Errands& errands_;
  absl::flat_hash_map<uint64_t, std::string> paths_;
  size_t bytes_ = 0;
};

}  // namespace corescope
