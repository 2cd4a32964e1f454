#include "recorder/waits/sleeper_copy.h"

#include <absl/container/flat_hash_set.h>

#include "recorder/bpf/sleeper_capture.h"
#include "recorder/waits/hooked_task.h"
#include "symbolizer/unwind/unwind_rule.h"

namespace corescope {
namespace {

/// What `capture_sleeper` reads from and writes to.
class SleeperReader {
 public:
  SleeperReader(Machine& machine, Pid pid, SleeperCopies& out)
      : memory_([&machine, pid](uint64_t address,
                                std::span<char> bytes) { return machine.read_memory(pid, address, bytes); },
                machine.now()),
        out_(out) {}

  /// Adds to the last of the threads. False if the process's memory is out of reach.
  bool capture(const open_wait_record& thread, const capture_settings& settings) {
    const sleeper_access access{this, read, reserve, submit};
    capture_sleeper(&access, &settings, &thread, user_sp_of(thread.wait.task));
    return !memory_.is_closed();
  }

 private:
  static long read(void* owner, __u64 address, void* out, __u64 size) {
    const std::span bytes(static_cast<char*>(out), size);
    if (static_cast<SleeperReader*>(owner)->memory_.read(address, bytes)) return 0;
    std::ranges::fill(bytes, 0);
    return -1;
  }

  static void* reserve(void* owner, __u64 size) {
    std::string& record = static_cast<SleeperReader*>(owner)->record_;
    record.resize(std::max<size_t>(record.size(), size));
    return record.data();
  }

  static void submit(void* owner) {
    SleeperReader& self = *static_cast<SleeperReader*>(owner);
    capture_header header{};
    MemoryCopy{0, self.record_}.read(0, header);
    const std::string_view bytes = std::string_view(self.record_).substr(sizeof header, header.size);
    if (header.kind != CAPTURE_CODE) {
      self.out_.threads.back().add_piece(header, bytes);
    } else if (self.sent_.insert(header.base).second) {
      self.out_.code.push_back({header.base, std::string(bytes)});
    }
  }

  ProcessMemory memory_;
  SleeperCopies& out_;
  std::string record_;
  absl::flat_hash_set<uint64_t> sent_;
};

}  // namespace

SleeperCopies copy_sleepers(Machine& machine, std::span<const open_wait_record> threads,
                            const capture_settings& settings) {
  SleeperCopies copies;
  const auto pid = static_cast<Pid>(threads.front().wait.task.pid);
  SleeperReader reader(machine, pid, copies);
  for (const open_wait_record& thread : threads) {
    const CapturedWait bare{MonoTime(Nanos(thread.wait.facts.end)), thread.wait};
    copies.threads.push_back(bare);
    if (user_sp_of(thread.wait.task) == 0) continue;
    if (!reader.capture(thread, settings) ||
        machine.runs_of(pid, static_cast<Pid>(thread.wait.task.tid)) != thread.runs)
      copies.threads.back() = bare;
  }
  return copies;
}

}  // namespace corescope
