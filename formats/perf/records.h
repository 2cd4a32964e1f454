#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "formats/model/ids.h"
#include "formats/model/time.h"

// The records of perf_event_open(2) that we act on, the same from a ring and from a file.

namespace corescope {

enum class CpuMode : uint8_t { unknown, kernel, user, guest };

/// The family of the processor, whose registers a sample has.
enum class Processor : uint8_t { x86, arm, other };

#if defined(__x86_64__)
inline constexpr Processor kOwnProcessor = Processor::x86;
#elif defined(__aarch64__)
inline constexpr Processor kOwnProcessor = Processor::arm;
#else
inline constexpr Processor kOwnProcessor = Processor::other;
#endif

/// What takes an event's samples, which decides where in the kernel they can land.
enum class SampleTrigger : uint8_t {
  unknown,
  timer,  ///< A clock event. Its interrupt has to wait for the handlers of others to end.
  event,  ///< A PMU's NMI, a tracepoint or the like, which also come inside handlers.
};

/// What the recorder's BPF program has captured of a sample, beside its stack.
struct CapturedExtras {
  /// The stack that the thread has left for its current one. Holds secrets.
  uint64_t other_stack_base = 0;
  std::string_view other_stack;
  /// Where a Go thread goes on there.
  uint64_t resume_sp = 0;
  uint64_t resume_ip = 0;
  uint64_t resume_link = 0;
  /// The frames of a language that keeps them off the stack, in its runtime's own form.
  std::optional<std::string_view> frames;
};

/// Its views point into the bytes that it was decoded from.
struct SampleRecord {
  Pid pid = -1;
  Pid tid = -1;
  EventId event{};
  CpuMode mode = CpuMode::unknown;
  uint64_t ip = 0;
  uint64_t period = 0;
  uint64_t cgroup = 0;         ///< The inode of the cgroup's folder; 0 if it was not sampled.
  uint64_t register_abi = 0;   ///< PERF_SAMPLE_REGS_ABI_*: none for a task with no user context.
  uint64_t register_mask = 0;  ///< Which registers `registers` holds, in the kernel's numbering.
  std::string_view callchain;  ///< 64-bit words, innermost first, with the kernel's context markers.
  std::string_view
      branches;          ///< The processor's own call stack, innermost first: from, to and flags of each.
  std::string_view raw;  ///< What a tracepoint or a BPF program wrote.
  std::string_view registers;  ///< 64-bit words.
  std::string_view stack;      ///< A copy of user memory, from the stack pointer upwards. Holds secrets.
  const CapturedExtras* extras = nullptr;
  bool is_leaf_only = false;  ///< No callers were recorded.
  bool stack_shed = false;    ///< There was a copy, and the recorder gave it up.
  SampleTrigger trigger = SampleTrigger::unknown;
  Processor processor = Processor::x86;
  /// The processor has recorded `ip` itself. The callchain is from a little later, and so may some of the
  /// registers be.
  bool has_exact_ip = false;
  bool is_chain_cut = false;  ///< The callchain has as many entries as the kernel would give.
};

/// What the kernel says about a mapped file. Either the build id or the other fields are set.
struct FileIdentity {
  uint32_t device_major = 0;
  uint32_t device_minor = 0;
  uint64_t inode = 0;
  uint64_t generation = 0;
  std::string build_id;
  bool operator==(const FileIdentity&) const = default;
};

/// New executable memory. Unmapping is never reported: a later mapping replaces what it overlaps.
struct MmapRecord {
  Pid pid = -1;
  uint64_t start = 0;
  uint64_t length = 0;
  uint64_t file_offset = 0;
  FileIdentity identity;
  std::string path;
};

struct CommRecord {
  Pid pid = -1;
  Pid tid = -1;
  bool is_exec = false;
  std::string comm;
};

struct ForkRecord {
  Pid pid = -1;
  Pid tid = -1;
  Pid parent_pid = -1;
  Pid parent_tid = -1;
  /// perf's description of a process that was already running. It has its own mappings, not its parent's.
  bool is_synthetic = false;
};

struct ExitRecord {
  Pid pid = -1;
  Pid tid = -1;
};

/// The ring was full. Records of every type may be among the lost.
struct LostRecord {
  uint64_t count = 0;
  /// perf ends a file with totals, which repeat what the kernel's own records have said.
  bool is_total = false;
};

struct ThrottleRecord {
  bool begins = true;
};

/// Kernel code outside kallsyms' fixed part, such as a BPF program, came or went.
struct KernelSymbolRecord {
  uint64_t start = 0;
  uint64_t length = 0;
  bool removed = false;
  std::string name;
};

struct CgroupRecord {
  uint64_t id = 0;
  std::string path;
};

/// The recorder left out mappings of a process that made too many. They were all within this range.
struct SkippedMappingsRecord {
  Pid pid = -1;
  uint64_t start = 0;
  uint64_t end = 0;
  MonoTime last_time;  ///< The record itself has the time of the first.
  /// Within this range, which may be empty, the process put different code at one address about then.
  uint64_t swapped_start = UINT64_MAX;
  uint64_t swapped_end = 0;
};

/// The names of code that captured frames refer to by `id`, in its runtime's own form.
struct CapturedCodeRecord {
  uint64_t id = 0;
  std::string bytes;
};

/// One side of a context switch on a CPU.
struct SwitchRecord {
  Pid tid = -1;
  Pid other_tid = -1;  ///< The one that comes if this one leaves, and otherwise the one that left.
  bool leaves = false;
  bool is_preempted = false;
};

struct PerfRecord {
  MonoTime time;
  CpuId cpu{};
  /// `monostate` for the types that we have no use for.
  std::variant<std::monostate, SampleRecord, MmapRecord, CommRecord, ForkRecord, ExitRecord, LostRecord,
               ThrottleRecord, KernelSymbolRecord, CgroupRecord, SwitchRecord, SkippedMappingsRecord,
               CapturedCodeRecord>
      body;
};

}  // namespace corescope
