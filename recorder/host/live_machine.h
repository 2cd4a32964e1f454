#pragma once

#include <absl/container/flat_hash_map.h>

#include "recorder/host/host_paths.h"
#include "symbolizer/machine.h"

namespace corescope {

/// The machine that we are running on. We may be root, and its files may be anybody's: nothing but a
/// regular file is opened, and no link leads out of the root folder of the process that it belongs to.
class LiveMachine final : public Machine {
 public:
  explicit LiveMachine(HostPaths paths = {}) : paths_(std::move(paths)) {}

  MonoTime now() override;
  std::optional<ProcessSnapshot> read_process(Pid pid) override;
  File open_mapped(const MmapRecord& mapping, MonoTime mapped_at, std::span<const Pid> lineage) override;
  File open_in_root(Pid pid, const std::string& path) override;
  File open_jit_map(Pid pid) override;
  std::string vdso_image() override;
  File kernel_symbols() override;
  std::string kernel_build_id() override;
  std::string kernel_module_state() override;
  std::string cgroup_with_id(uint64_t id) override;
  std::string cgroup_of_process(Pid pid) override;

 private:
  /// An O_PATH descriptor.
  File locate_in_root(Pid pid, const std::string& path, uint64_t flags) const;
  void walk_cgroups();

  HostPaths paths_;
  absl::flat_hash_map<uint64_t, std::string> cgroups_;
  std::optional<MonoTime> cgroups_walked_at_;
};

}  // namespace corescope
