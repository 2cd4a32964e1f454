#pragma once

#include <string>

#include "symbolizer/runtimes/runtime.h"

namespace corescope {

/// A thread in a runtime's code, with an image of all the structures that its frames lead to.
struct StagedRuntime {
  static constexpr uint64_t kBase = 0x7f00'0000'0000;
  /// Where its last frame returns to.
  static constexpr uint64_t kNativeCaller = 0x40'1234;

  std::shared_ptr<const Runtime> runtime;
  std::string image =
      std::string(size_t{32} << 10, '\0');  ///< Of the memory from `kBase` on, with the stack.
  uint64_t used = 64;
  WalkPosition position;
  /// The addresses of a number that tells the compiled code from its successor, and of what is inlined in it.
  uint64_t code_identity = 0;
  uint64_t inlined_callee = 0;
  /// The addresses of the script's number, and of the interpreted frame's closure. Both are 0 for Java.
  uint64_t script_id = 0;
  uint64_t closure = 0;

  template <class Value = uint64_t>
  void set(uint64_t address, std::type_identity_t<Value> value) {
    std::memcpy(&image.at(address - kBase), &value, sizeof value);
  }
  /// Both return the address, which is a multiple of 16.
  uint64_t add(std::string_view bytes);
  uint64_t add_words(std::initializer_list<uint64_t> words);

  ProcessMemory look(MonoTime now) const;
  /// The sample is older than the memory by `age`.
  RuntimeStretch stretch_of(FrameWalker& walker, ProcessMemory& memory, Nanos age = 0ns) const;
  /// Its frames as "name:line", innermost first and with "@" for a native one, and then how it ended.
  std::string walk(FrameWalker& walker, ProcessMemory memory, Nanos age = 0ns) const;
};

/// Java 17 in Shop.total, which has Shop.price inlined, and was called by the interpreted Shop.main.
StagedRuntime staged_jvm();

/// Node 22 in the optimised `total`, which has `price` inlined, and was called by the interpreted `main`.
StagedRuntime staged_node();

}  // namespace corescope
