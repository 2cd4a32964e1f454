#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/model/ids.h"
#include "formats/model/stored_enum.h"
#include "formats/model/workload.h"

namespace corescope {

/// Says what the addresses of a module's frames are. The values are stored.
enum class ModuleKind : uint8_t {
  elf = 0,     ///< ELF virtual addresses.
  kernel = 1,  ///< Run-time addresses in the kernel, one of its modules or a BPF program.
  jit = 2,     ///< Run-time addresses in anonymous memory.
  unread = 3,  ///< Offsets in a file that could not be read or identified.
  other = 4,   ///< Whatever the source gave, such as an address that lies in no mapping.
  /// As `elf`, for frames that only carry out the frames of another language in their stack.
  interpreter = 5,
  // The module is a source file. A function starts at its first line, and an address is a line or else 0.
  python = 6,
  java = 7,
  javascript = 8,
};
inline constexpr ModuleKind kLastModuleKind = ModuleKind::javascript;

struct Module {
  ModuleKind kind = ModuleKind::other;
  std::string path;
  std::string build_id;  ///< Raw bytes; empty if unknown.
  bool operator==(const Module&) const = default;
};

/// The path of the module for what `perf script` marks as inlined, with no file.
inline constexpr std::string_view kInlinedModule = "(inlined)";

struct Function {
  ModuleId module{};
  uint64_t start = 0;       ///< 0 if unknown.
  std::string name;         ///< As in the symbol table, so still mangled; empty if unknown.
  bool is_inlined = false;  ///< Only from `with_source_lines`.

  bool operator==(const Function&) const = default;
};

struct Frame {
  FunctionId function{};
  uint64_t address = 0;  ///< For a caller, the return address minus one: inside the call instruction.
  bool operator==(const Frame&) const = default;
};

struct SourceLine {
  uint32_t file = 0;  ///< In a table of paths whose entry 0 is empty and means unknown.
  uint32_t line = 0;

  bool operator==(const SourceLine&) const = default;
};

struct Thread {
  Pid pid = -1;
  Pid tid = -1;
  std::string comm;     ///< Arbitrary bytes; empty if unknown.
  std::string process;  ///< The main thread's comm.
  CgroupId cgroup{};
  bool operator==(const Thread&) const = default;
};

/// Why the walk towards a stack's root stopped. Each value is also the number of a root node.
enum class StackEnd : uint8_t {
  complete = 0,       ///< Reached the outermost frame.
  unverified = 1,     ///< Someone else's walk, such as the kernel's along frame pointers. It may be cut.
  no_user_stack = 2,  ///< The task was in exit or exec, and its user stack no longer existed.
  copy_ended = 3,     ///< The stack goes on beyond the bytes that the kernel copied.
  no_rule = 4,        ///< Code with neither unwind information nor a frame pointer.
  bad_frame = 5,      ///< A rule led outside all code, or did not move up the stack.
  too_deep = 6,       ///< More frames than the limit.
  shed = 7,           ///< The recorder gave up the user stack. A degradation says why.
};

struct StackEndRow {
  StackEnd value;
  std::string_view name;
  bool is_truncated;
};
inline constexpr auto kStackEndTable = std::to_array<StackEndRow>({
    {StackEnd::complete, "complete", false},
    {StackEnd::unverified, "unverified", false},
    {StackEnd::no_user_stack, "no_user_stack", false},
    {StackEnd::copy_ended, "copy_ended", true},
    {StackEnd::no_rule, "no_rule", true},
    {StackEnd::bad_frame, "bad_frame", true},
    {StackEnd::too_deep, "too_deep", true},
    {StackEnd::shed, "shed", true},
});
static_assert(is_indexed_by_value(kStackEndTable));

inline constexpr auto kStackEndNames = names_in(kStackEndTable);

/// Nodes below this number are roots and have no frame. Those past the last `StackEnd` are reserved.
inline constexpr size_t kRootNodes = 16;

/// An end that only a later release knows cannot vouch for the stack.
constexpr bool is_truncated(StackEnd end) {
  return index_of(end) >= kStackEndTable.size() || kStackEndTable[index_of(end)].is_truncated;
}
constexpr bool is_root(NodeId node) { return index_of(node) < kRootNodes; }

/// Everything that one segment's samples refer to. Tables only grow, and entries refer only backwards.
struct Dictionary {
  std::vector<Module> modules;
  std::vector<Function> functions;
  std::vector<Frame> frames;
  /// The prefix tree of stacks, indexed by `NodeId`.
  std::vector<NodeId> parent = std::vector<NodeId>(kRootNodes);
  std::vector<FrameId> frame = std::vector<FrameId>(kRootNodes);
  /// Each stack's innermost node, indexed by `StackId`.
  std::vector<NodeId> leaf;
  /// Paths from the root of the hierarchy. Entry 0 is empty and means unknown.
  std::vector<std::string> cgroups = std::vector<std::string>(1);
  std::vector<Thread> threads;

  /// Only from `with_source_lines` and `with_language_lines`. Lines are indexed by `FrameId`.
  std::vector<std::string> source_files;
  std::vector<SourceLine> lines;
  /// Indexed by `CgroupId`. They are stored apart, so only an `Inquiry`'s dictionaries have them.
  std::vector<Workload> workloads;

  Workload workload_of(CgroupId cgroup) const {
    return index_of(cgroup) < workloads.size() ? workloads[index_of(cgroup)] : Workload();
  }
  const Function& function_at(NodeId node) const { return functions[index_of(function_id_at(node))]; }
  FunctionId function_id_at(NodeId node) const { return frames[index_of(frame[index_of(node)])].function; }
  const Module& module_of(const Function& function) const { return modules[index_of(function.module)]; }
  bool operator==(const Dictionary&) const = default;
};

}  // namespace corescope
