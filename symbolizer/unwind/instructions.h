#pragma once

#include "symbolizer/unwind/unwind_rule.h"

namespace corescope {

/// An x86-64 instruction, as far as it moves the stack or the flow of control.
struct Instruction {
  enum class Effect : uint8_t {
    other,  ///< It overwrites `target`, if it has one.
    nop,
    push,  ///< Of `source`.
    pop,   ///< Into `target`.
    leave,
    sum,    ///< `target` becomes `source` plus `amount`.
    load,   ///< `target` is loaded from `source` plus `amount`.
    clear,  ///< `target` becomes 0.
    call,
    system_call,
    branch,  ///< To `destination`, or on to the next one.
    jump,    ///< To `destination`.
    indirect_jump,
    ret,
    trap,
  };
  static constexpr unsigned kNoRegister = kRegisterCount;

  uint64_t address = 0;
  uint8_t length = 0;
  Effect effect = Effect::other;
  unsigned target = kNoRegister;  ///< Both are DWARF's numbers.
  unsigned source = kNoRegister;
  int64_t amount = 0;
  /// Also the address of an operand that is relative to the instruction pointer.
  uint64_t destination = 0;

  uint64_t end() const { return address + length; }
  bool ends_flow() const { return effect >= Effect::jump; }
};

/// Empty if there is no whole and valid instruction at `address`.
std::optional<Instruction> decode_instruction(const MemoryCopy& code, uint64_t address);

}  // namespace corescope
