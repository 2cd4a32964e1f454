#pragma once

#include "symbolizer/errands.h"
#include "symbolizer/runtimes/remembering.h"
#include "symbolizer/runtimes/runtime.h"
#include "symbolizer/runtimes/v8/heap.h"

namespace corescope {

/// The JavaScript functions of one process. Each result is null if the objects are no longer what they were.
class ScriptFunctions {
 public:
  explicit ScriptFunctions(WalkerMemory& counted) : counted_(counted) {}

  /// By its SharedFunctionInfo, which must have been reached in this look.
  const SourceFunction* of_shared(Tagged shared, V8Heap& heap);

  /// For a frame of the interpreter or the baseline compiler. Its bytecode hardly ever moves, but does not
  /// say whose it is. Its closure and its feedback do, but a closure is often young, and gone by now. So each
  /// of those counts only if it leads back to the bytecode. If neither does, it is looked for in the scripts.
  const SourceFunction* of_bytecode(Tagged bytecode, Tagged closure, Tagged feedback, V8Heap& heap);

  /// 0 unless `closure` is a function.
  static Tagged shared_of_closure(Tagged closure, V8Heap& heap);

 private:
  struct Script {
    int32_t id = 0;
    std::string path;
    /// Where each line after the first starts; empty if the source cannot be read.
    std::vector<uint32_t> line_starts;
    uint32_t first_line = 0;
    MonoTime used_at;    ///< When one of its functions was last reached.
    MonoTime listed_at;  ///< When all of them last were.
    /// Not 0 while its name could not be read, which is then tried again in that many more looks.
    int tries_left = 0;
  };
  struct Known {
    std::array<Tagged, 3> identity{};
    const SourceFunction* function = nullptr;
  };
  struct Owner {
    LastCheck check;
    Tagged shared = 0;
    const SourceFunction* function = nullptr;
  };

  const Script& script_at(Tagged script, V8Heap& heap);
  const SourceFunction* read_function(Tagged shared, Tagged script, V8Heap& heap);
  void list_functions(Tagged script, V8Heap& heap);
  Tagged search_owner(Tagged bytecode, V8Heap& heap);

  WalkerMemory& counted_;
  absl::flat_hash_map<Tagged, Script> scripts_;
  absl::flat_hash_map<Tagged, Known> by_shared_;
  absl::flat_hash_map<Tagged, Owner> by_bytecode_;
  /// The SharedFunctionInfo of each bytecode, when its script was last listed.
  absl::flat_hash_map<Tagged, Tagged> listed_;
  TimeAllowance listing_time_{0.002, 20ms};
};

}  // namespace corescope
