#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "formats/perf/records.h"

// All that depends on the processor. Stack copies are unwound for x86-64 only; elsewhere the recorder
// lets the kernel follow frame pointers.

namespace corescope {

#ifdef __x86_64__
inline constexpr bool kCanUnwindCopies = true;
#else
inline constexpr bool kCanUnwindCopies = false;
#endif

// DWARF's register numbers.
inline constexpr unsigned kBx = 3;
inline constexpr unsigned kBp = 6;
inline constexpr unsigned kSp = 7;
inline constexpr unsigned kIp = 16;
inline constexpr unsigned kRegisterCount = 17;

/// The general registers and the instruction pointer, in perf's numbering. Hand-written code keeps its
/// frame's base in almost any of them.
inline constexpr uint64_t kSampledRegisters = 0xff01ff;

struct Registers {
  std::array<uint64_t, kRegisterCount> values{};
  uint32_t known = 0;  ///< A bit for each.

  bool has(unsigned number) const { return (known >> number & 1U) != 0; }
  void set(unsigned number, uint64_t value) {
    values[number] = value;
    known |= 1U << number;
  }
};

Registers registers_of(const SampleRecord& sample);

/// True if the ELF machine number is one that the unwinder understands: x86-64, or its 32-bit ancestor.
bool is_unwindable_machine(unsigned elf_machine);

/// Our number for a register that a 32-bit program's unwind table names; `kRegisterCount` if it has none.
unsigned register_of_32_bit(uint64_t number);

/// How many words the stack pointer is below the caller's at `offset` in a lazy-binding PLT, for which lld
/// emits no unwind information.
int32_t lazy_plt_frame_words(uint64_t offset);

/// The address of the GOT slot that the PLT stub at `address` jumps through.
std::optional<uint64_t> plt_stub_slot(std::string_view stub, uint64_t address);

}  // namespace corescope
