#pragma once

#include <fcntl.h>

#include <map>

#include "symbolizer/machine.h"

namespace corescope {

/// A machine with no readable programs, so a user frame is known by the path that was mapped.
class FakeMachine : public Machine {
 public:
  MonoTime now() override { return time; }
  std::optional<ProcessSnapshot> read_process(Pid pid) override {
    return processes.contains(pid) ? std::optional(processes.at(pid)) : std::nullopt;
  }
  File open_mapped(const MmapRecord& /*mapping*/, MonoTime /*mapped_at*/,
                   std::span<const Pid> /*lineage*/) override {
    return {};
  }
  File open_in_root(Pid /*pid*/, const std::string& /*path*/) override { return {}; }
  File open_jit_map(Pid /*pid*/) override { return File::open(jit_map_path, O_RDONLY); }
  std::string vdso_image() override { return {}; }
  File kernel_symbols() override { return File::open(kallsyms_path, O_RDONLY); }
  std::string kernel_build_id() override { return {}; }
  std::string kernel_module_state() override { return module_state; }
  std::string cgroup_with_id(uint64_t /*id*/) override { return {}; }
  std::string cgroup_of_process(Pid /*pid*/) override { return {}; }

  MonoTime time;
  std::map<Pid, ProcessSnapshot> processes;
  std::string kallsyms_path;
  std::string jit_map_path;
  std::string module_state;
};

}  // namespace corescope
