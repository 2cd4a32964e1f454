#pragma once

#include "symbolizer/code/code_module.h"
#include "symbolizer/names/jit_dump.h"
#include "symbolizer/process/process_table.h"

namespace corescope {

/// The frames of one process's generated code, named from its jitdump or its map file.
class JitCode {
 public:
  explicit JitCode(const std::shared_ptr<MemoryShare>& share)
      : map_(std::make_shared<JitMap>(MemoryClaim(share))),
        dump_(std::make_shared<JitDump>(MemoryClaim(share))) {}

  /// Sees to it that the map is as new as a sample at `time`. True if the sample is to wait for that.
  bool await_map(const Process& process, MonoTime time, Machine& machine, Errands& errands, Attempt& attempt);

  /// Call after `await_map`.
  FrameId frame_at(uint64_t address, MonoTime time, OpenDictionary& names, Attempt& attempt);

 private:
  /// An errand has both while `reading_` runs.
  std::shared_ptr<JitMap> map_;
  std::shared_ptr<JitDump> dump_;
  WaitPointer reading_;
  MonoTime fresh_until_;
  TimeAllowance time_{kCoresForOneProcess, kSavedForOneProcess};
  bool is_current_ = false;  ///< For the sample of the last `await_map`.
  std::shared_ptr<bool> may_have_file_ = std::make_shared<bool>(true);
  uint64_t dictionary_number_ = 0;
  ModuleId module_{};
};

}  // namespace corescope
