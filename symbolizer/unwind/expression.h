#pragma once

#include <optional>
#include <span>

#include "symbolizer/unwind/unwind_rule.h"

namespace corescope {

/// Evaluates the subset of DWARF that unwind tables use. It has no branches, so it always ends.
/// Empty if an operation is unknown, or needs a register or memory that we do not have.
std::optional<uint64_t> evaluate(std::span<const DwarfOperation> expression, const Registers& registers,
                                 const StackCopy& stack, uint64_t cfa);

}  // namespace corescope
