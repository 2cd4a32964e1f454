#pragma once

#include <memory>
#include <span>
#include <string>

#include "symbolizer/elf/elf_symbols.h"
#include "symbolizer/runtimes/process_memory.h"
#include "symbolizer/unwind/unwinder.h"

// What the symbolizer asks of a language's runtime. Each has a folder here, and a row in known_runtimes.cpp.
// None does any I/O of its own, and all must be safe on any bytes.

namespace corescope {

/// A function in a runtime's own terms. Its name is empty if that could not be checked.
struct SourceFunction {
  ModuleKind kind = ModuleKind::jit;
  std::string name;
  std::string file;
  uint32_t first_line = 0;
  /// A sample from before this may have been in other code at the same address.
  MonoTime certain_from;

  /// Its entry in the dictionary of that number. Only the symbolizer's own thread uses these.
  mutable uint64_t dictionary_number = 0;
  mutable FunctionId id{};
  /// Its latest frame there, which is mostly also its next.
  mutable uint64_t last_place = 0;
  mutable FrameId last_frame{};
};

struct RuntimeFrame {
  /// Null for code that the runtime leaves to a file or a JIT map to name.
  const SourceFunction* function = nullptr;
  uint64_t place = 0;  ///< The line, or 0. With no function, the address.
};

/// A run of a runtime's frames between native ones.
struct RuntimeStretch {
  Handover handover;
  std::vector<RuntimeFrame> frames;   ///< Innermost first.
  WalkPosition next;                  ///< If the walk goes on.
  std::shared_ptr<const void> owner;  ///< Of the functions, unless the memory was only recalled.
  bool is_unknown_build = false;      ///< Its structures have turned out not to be those of its version.
};

/// Walks the frames that one process's runtime keeps on the native stack, and remembers what it has read of
/// their code. It belongs to one thread at a time.
class FrameWalker {
 public:
  virtual ~FrameWalker() = default;
  /// `stack` is from `time`, and `memory` from up to a few seconds later.
  virtual void walk(const WalkPosition& from, const StackCopy& stack, MonoTime time, ProcessMemory& memory,
                    RuntimeStretch& out) = 0;
};

/// What a native function in a runtime's own file is to a reader of the language's frames.
enum class Plumbing : uint8_t {
  none,     ///< It is always shown.
  work,     ///< It is shown unless it is on the way to a frame of the language.
  calling,  ///< It only dispatches or passes a call on.
  loop,     ///< As `calling`, and each of its frames runs some of the language's.
};

struct NativeFrame {
  uint64_t sp = 0;
  Plumbing plumbing = Plumbing::none;
  bool is_nameless = false;
};

/// A frame that was captured with the sample.
struct CapturedFrame {
  uint64_t code = 0;  ///< 0 if the frame could not be read.
  int32_t instruction = 0;
  uint32_t runner = 0;  ///< The native frame that runs it; past the last if that is unknown.
};

/// What the BPF program needs to capture a runtime's frames.
struct CapturePlan {
  std::string layout;
  /// It knows the file by this in the loader's list; 0 for a static program.
  uint64_t dynamic_section = 0;
};

/// One build of a runtime. It has either a walker or a plan. It never changes, so any thread may use it.
class Runtime {
 public:
  virtual ~Runtime() = default;

  /// "CPython 3.11".
  virtual std::string name() const = 0;
  /// False for a version whose structures we do not know. Only `name` and `known_versions` are then of use.
  virtual bool is_known() const = 0;
  /// "CPython 3.9 to 3.15".
  virtual std::string known_versions() const = 0;
  /// `function` is mangled, and empty if it has no name.
  virtual Plumbing plumbing_of(std::string_view function) const = 0;

  /// For a stripped file: adds the names of its functions that only the runtime's own tables have.
  virtual void add_symbols(const ElfFile& /*elf*/, SymbolTable& /*table*/) const {}

  /// True if anonymous code of this size may be a copy of a part of its file, which has the names.
  virtual bool may_copy_own_code(uint64_t /*bytes*/) const { return false; }

  /// `bias` is where the file was loaded. What the walker remembers comes out of `share`.
  virtual std::unique_ptr<FrameWalker> make_walker(uint64_t /*bias*/,
                                                   const std::shared_ptr<MemoryShare>& /*share*/) const {
    return nullptr;
  }

  /// For a runtime with a plan, and a frame in generated code that has called `callee`. If that is a stub of
  /// its own which says nothing, moves on to the caller and returns true.
  virtual bool skip_stub(WalkPosition& /*position*/, const StackCopy& /*stack*/,
                         std::string_view /*callee*/) const {
    return false;
  }

  virtual std::optional<CapturePlan> capture_plan() const { return std::nullopt; }
  /// Sorts the frames that the plan has captured among the native ones. Both are innermost first. False if
  /// the outer ones are missing.
  virtual bool place_frames(std::string_view /*captured*/, std::span<const NativeFrame> /*native*/,
                            std::vector<CapturedFrame>& /*out*/) const {
    return true;
  }
  /// The function and line of such a frame. `code` is what was captured of its code, and empty if that was
  /// lost. The result is empty if the frame is none of the program's.
  virtual std::optional<std::pair<SourceFunction, uint32_t>> describe(std::string_view /*code*/,
                                                                      int32_t /*instruction*/) const {
    return std::nullopt;
  }
};

/// The runtime that a file holds; null for nearly all.
std::shared_ptr<const Runtime> find_runtime(const ElfFile& elf);

/// True if files of that name usually hold one, and so are worth reading before they are sampled.
bool is_usual_runtime_file(std::string_view path);

/// An unmarked root is a function where a stack begins, although its unwind table names a caller.
bool may_hold_unmarked_roots(std::string_view path);
/// `function` is mangled.
bool is_unmarked_root(std::string_view function);

}  // namespace corescope
