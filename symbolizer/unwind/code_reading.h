#pragma once

#include "symbolizer/unwind/unwind_rule.h"

namespace corescope {

/// Works out the rule of an address from the x86-64 instructions around it, for code that has no unwind
/// information, as musl and most programs on Alpine have none. `address` is that of an instruction, or the
/// last byte of a call. Its work is bounded, and it is safe on any bytes.
UnwindRule rule_from_code(const MemoryCopy& code, uint64_t address);

/// True if the code at `address` makes the system call that returns from a signal handler.
bool is_signal_return(const MemoryCopy& code, uint64_t address);

/// The row of that code: the registers of the interrupted frame are in the kernel's frame on the stack.
UnwindRow signal_return_row();

}  // namespace corescope
