#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/bytes/file.h"
#include "formats/perf/records.h"
#include "symbolizer/memory_share.h"
#include "symbolizer/runtimes/process_memory.h"

namespace corescope {

class FrameCapture;

/// Tells one run of a program, with the processes that it forks, from all others.
using ImageId = std::array<uint64_t, 3>;

/// A process as it is now, for one whose beginning we did not see.
struct ProcessSnapshot {
  Pid pid = -1;
  Pid parent = -1;
  std::vector<CommRecord> threads;
  std::vector<MmapRecord> mappings;
  bool is_partial = false;    ///< It has more threads or mappings than these.
  bool is_forbidden = false;  ///< We have no right to see its mappings.
  std::shared_ptr<MemoryClaim> claim;
};

/// Stands for the recorder's own root folder where a process is expected.
inline constexpr Pid kOwnRoot = 0;

/// What the symbolizer asks of the machine that ran the code. Any answer may be empty. Questions about
/// a process, its files or its cgroup can hang, so they are asked in errands, on several threads at once.
class Machine {
 public:
  virtual ~Machine() = default;

  /// False if the records are all that is left of its processes.
  virtual bool is_running() const { return true; }
  virtual MonoTime now() = 0;
  virtual std::optional<ProcessSnapshot> read_process(Pid pid) = 0;

  /// The very file that was mapped at `mapped_at`, with the contents that it had then. `lineage` is the
  /// process and then its ancestors, whose root folders may outlive it.
  virtual File open_mapped(const MmapRecord& mapping, MonoTime mapped_at, std::span<const Pid> lineage) = 0;

  /// A regular file, by its path as process `pid` sees it.
  virtual File open_in_root(Pid pid, const std::string& path) = 0;

  /// The perf map file that this process wrote.
  virtual File open_jit_map(Pid pid) = 0;

  /// It neither stops the process nor changes it.
  virtual MemoryAccess read_memory(Pid /*pid*/, uint64_t /*address*/, std::span<char> /*bytes*/) {
    return MemoryAccess::process_gone;
  }
  virtual std::optional<ImageId> image_of(Pid /*pid*/) { return std::nullopt; }
  /// How often the thread has been given a CPU.
  virtual std::optional<uint64_t> runs_of(Pid /*pid*/, Pid /*tid*/) { return std::nullopt; }
  /// Null if frames are not captured. Only for the symbolizer's own thread.
  virtual FrameCapture* frame_capture() { return nullptr; }

  virtual std::string vdso_image() = 0;
  /// In the form of /proc/kallsyms.
  virtual File kernel_symbols() = 0;
  virtual std::string kernel_build_id() = 0;

  /// Any text that changes when a kernel module is loaded or removed.
  virtual std::string kernel_module_state() = 0;

  /// The path of the cgroup that samples carry as `id`; empty if ids tell nothing on this machine.
  virtual std::string cgroup_with_id(uint64_t id) = 0;
  virtual std::string cgroup_of_process(Pid pid) = 0;
};

}  // namespace corescope
