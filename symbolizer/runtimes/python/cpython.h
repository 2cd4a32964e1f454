#pragma once

#include "symbolizer/runtimes/python/layouts.h"
#include "symbolizer/runtimes/runtime.h"

namespace corescope {

/// Null if the file holds no CPython.
std::shared_ptr<const Runtime> read_cpython(const ElfFile& elf);

std::shared_ptr<const Runtime> make_cpython(const PythonBuild& build);

}  // namespace corescope
