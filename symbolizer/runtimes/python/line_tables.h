#pragma once

#include <cstdint>
#include <string_view>

namespace corescope {

/// The line of an instruction, by a code object's table in the form of CPython 3.`minor`. 0 if it has none,
/// or the table ends first.
uint32_t python_line(unsigned minor, std::string_view table, int32_t first_line, int32_t instruction);

}  // namespace corescope
