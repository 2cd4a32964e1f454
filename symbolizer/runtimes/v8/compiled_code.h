#pragma once

#include "symbolizer/process/range_map.h"
#include "symbolizer/runtimes/v8/script_functions.h"

namespace corescope {

/// Code that V8 has generated on its heap.
struct CompiledCode {
  enum class Kind : uint8_t { baseline, optimised, pattern, other };
  /// From an offset on, the code is that of this inlined call, or of the function itself if it is negative.
  struct Inlining {
    uint32_t offset = 0;
    int32_t call = -1;
  };
  struct InlinedCall {
    const SourceFunction* function = nullptr;
    int32_t caller = -1;
  };

  LastCheck check;
  uint64_t start = 0;  ///< Of its instructions.
  uint32_t bytes = 0;
  Kind kind = Kind::other;
  bool is_replaced = false;
  /// What it keeps for deoptimising, or the bytecode of baseline code. With the size and the function, it
  /// tells one code from the next at the same address.
  Tagged data = 0;
  Tagged bytecode = 0;                       ///< Of baseline code.
  const SourceFunction* function = nullptr;  ///< Of optimised code; null if it could not be read.
  std::vector<Inlining> inlinings;
  std::vector<InlinedCall> calls;

  /// For a caller, `pc` is inside its call.
  InlinedFrames inlined_at(uint64_t pc) const;
};

/// The generated code of one process.
class CompiledCodeCache {
 public:
  CompiledCodeCache(ScriptFunctions& functions, WalkerMemory& counted)
      : functions_(functions), counted_(counted) {}

  /// Null for a builtin, and for anything else that is not on the heap.
  CompiledCode* code_at(uint64_t pc, V8Heap& heap);

  struct Call {
    CompiledCode* code = nullptr;
    InlinedFrames inlined;
  };
  /// The same for the last byte of a call, with what is inlined there. Valid until the next call.
  const Call& call_at(uint64_t pc, V8Heap& heap);
  bool is_known_call(uint64_t pc) const { return calls_.contains(pc); }

 private:
  uint64_t find_start(uint64_t pc, V8Heap& heap);
  const SourceFunction* function_of(const CompiledCode& optimised, V8Heap& heap);
  bool is_current(CompiledCode& code, Nanos trust, V8Heap& heap);
  bool is_other_page(uint64_t pc, V8Heap& heap);
  std::optional<CompiledCode> read_code(uint64_t start, V8Heap& heap);
  void read_optimised(Tagged description, CompiledCode& code, V8Heap& heap);

  ScriptFunctions& functions_;
  WalkerMemory& counted_;
  std::deque<CompiledCode> all_;
  RangeMap<CompiledCode*> known_;
  absl::flat_hash_map<uint64_t, Call> calls_;
  Call unremembered_call_;
  /// Pages that are not of the heap.
  absl::flat_hash_map<uint64_t, LastCheck> other_pages_;
};

}  // namespace corescope
