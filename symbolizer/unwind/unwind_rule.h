#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

#include "symbolizer/unwind/architecture.h"

namespace corescope {

/// How to get from one instruction to its caller. "CFA" is the caller's stack pointer before its call.
struct UnwindRule {
  enum class Kind : uint8_t {
    unknown,  ///< No unwind information covers the instruction.
    root,     ///< There is no caller.
    offset,   ///< CFA = register `base` + `value`, with the return address just below it.
    row,      ///< Anything else: `value` is the number of an `UnwindRow` of the module.
    /// The byte before a function, where no call can end. As `offset` for an instruction. A return address
    /// that follows it was planted, and is a root.
    function_end,
    /// Go's functions that change stacks. The other fields are as for `offset`, on a stack that is unchanged.
    to_goroutine,
    to_system_stack,
  };
  Kind kind = Kind::unknown;
  uint8_t base = kSp;
  /// Where the caller's rbp and rbx were saved, in words from the CFA; 0 if they are untouched.
  int8_t bp_slot = 0;
  int8_t bx_slot = 0;
  int32_t value = 0;
  bool operator==(const UnwindRule&) const = default;
};

struct DwarfOperation {
  uint8_t code = 0;
  uint64_t first = 0;
  uint64_t second = 0;
};
using DwarfExpression = std::vector<DwarfOperation>;

/// A full row of the unwind table, for the few places that need one: signal frames, PLTs, assembly.
struct UnwindRow {
  DwarfExpression cfa;
  /// Where each of the caller's registers is, as a DWARF location. Empty if it is untouched.
  std::array<DwarfExpression, kRegisterCount> registers;
  /// The next frame was interrupted, so its address is that of an instruction and not a return address.
  bool signal_frame = false;
};

/// A process's memory from `base` upwards.
struct MemoryCopy {
  uint64_t base = 0;
  std::string_view bytes;

  bool holds(uint64_t address) const { return address - base < bytes.size(); }
  /// Empty if it does not hold the address.
  std::string_view from(uint64_t address) const {
    return holds(address) ? bytes.substr(address - base) : std::string_view();
  }

  template <class Value>
  [[gnu::always_inline]] bool read(uint64_t address, Value& value) const {
    const uint64_t offset = address - base;
    if (offset >= bytes.size() || bytes.size() - offset < sizeof value) return false;
    std::memcpy(&value, bytes.data() + offset, sizeof value);
    return true;
  }
};

/// Where a Go thread goes on when it returns to the stack that it has left.
struct ResumePoint {
  uint64_t sp = 0;
  uint64_t ip = 0;  ///< 0 for the system stack, of which Go keeps only the place.
};

/// What a sample has of a thread's stacks.
struct StackCopy {
  MemoryCopy current;
  /// The stack that it has left for the current one: to run a signal handler, or in Go.
  MemoryCopy other{};
  ResumePoint resume{};
  /// The kernel's own walk along frame pointers, as 64-bit words; may be empty.
  std::string_view chain{};
  uint8_t word_bytes = sizeof(uint64_t);

  [[gnu::always_inline]] bool read(uint64_t address, uint64_t& word) const {
    return (word_bytes == sizeof word && current.read(address, word)) || read_rare(address, word);
  }

  [[gnu::noinline]] bool read_rare(uint64_t address, uint64_t& word) const {
    if (word_bytes == sizeof word) return other.read(address, word);
    uint32_t narrow = 0;
    if (!current.read(address, narrow) && !other.read(address, narrow)) return false;
    word = narrow;
    return true;
  }

  /// True if the two addresses are on different stacks.
  bool is_switch(uint64_t from, uint64_t to) const { return other.holds(from) != other.holds(to); }
};

}  // namespace corescope
