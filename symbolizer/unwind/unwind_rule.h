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

/// User memory from `base` upwards.
struct StackCopy {
  uint64_t base = 0;
  std::string_view bytes;

  bool read(uint64_t address, uint64_t& word) const {
    const uint64_t offset = address - base;
    if (offset >= bytes.size() || bytes.size() - offset < sizeof word) return false;
    std::memcpy(&word, bytes.data() + offset, sizeof word);
    return true;
  }
};

}  // namespace corescope
