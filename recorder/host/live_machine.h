#pragma once

#include <absl/container/flat_hash_map.h>

#include <mutex>

#include "recorder/host/cgroup_mounts.h"
#include "symbolizer/machine.h"

namespace corescope {

/// The machine that we are running on. We may be root, and its files may be anybody's: nothing but a
/// regular file is opened, and no link leads out of the root folder of the process that it belongs to.
class LiveMachine final : public Machine {
 public:
  /// The snapshots of processes that exist at one time take about `snapshot_bytes` at most.
  explicit LiveMachine(HostPaths paths = {}, size_t snapshot_bytes = size_t{8} << 20,
                       FrameCapture* capture = nullptr)
      : paths_(std::move(paths)),
        snapshots_(std::make_shared<MemoryShare>(snapshot_bytes)),
        capture_(capture) {}

  MonoTime now() override;
  std::optional<ProcessSnapshot> read_process(Pid pid) override;
  File open_mapped(const MmapRecord& mapping, MonoTime mapped_at, std::span<const Pid> lineage) override;
  File open_in_root(Pid pid, const std::string& path) override;
  File open_jit_map(Pid pid) override;
  MemoryAccess read_memory(Pid pid, uint64_t address, std::span<char> bytes) override;
  std::optional<ImageId> image_of(Pid pid) override;
  std::optional<uint64_t> runs_of(Pid pid, Pid tid) override;
  FrameCapture* frame_capture() override { return capture_; }
  std::string vdso_image() override;
  File kernel_symbols() override;
  std::string kernel_build_id() override;
  std::string kernel_module_state() override;
  std::string cgroup_with_id(uint64_t id) override;
  std::string cgroup_of_process(Pid pid) override;

 private:
  /// A path that leads nowhere if /proc has other numbers than ours.
  std::string file_of(Pid pid, std::string_view name) const;
  File open_through_process(const MmapRecord& mapping, MonoTime mapped_at, Pid pid) const;
  /// An O_PATH descriptor.
  File locate_in_root(Pid pid, const std::string& path, uint64_t flags) const;
  void walk_cgroups();

  HostPaths paths_;
  std::shared_ptr<MemoryShare> snapshots_;
  FrameCapture* capture_;
  std::string cgroup_namespace_ = cgroup_namespace_root(paths_);
  std::mutex cgroups_mutex_;
  absl::flat_hash_map<uint64_t, std::string> cgroups_;
  std::optional<MonoTime> cgroups_walked_at_;
};

}  // namespace corescope
