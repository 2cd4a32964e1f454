#pragma once

#include "symbolizer/runtimes/runtime.h"
#include "symbolizer/runtimes/v8/v8_layout.h"

namespace corescope {

/// Null if the file holds no V8 that publishes its structures, as Node's does.
std::shared_ptr<const Runtime> read_v8(const ElfFile& elf);

std::shared_ptr<const Runtime> make_v8(const V8Build& build);

}  // namespace corescope
