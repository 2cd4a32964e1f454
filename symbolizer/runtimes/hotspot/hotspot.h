#pragma once

#include "symbolizer/runtimes/hotspot/vm_layout.h"
#include "symbolizer/runtimes/runtime.h"

namespace corescope {

/// Null if the file holds no HotSpot JVM.
std::shared_ptr<const Runtime> read_hotspot(const ElfFile& elf);

std::shared_ptr<const Runtime> make_hotspot(const HotSpotBuild& build);

}  // namespace corescope
