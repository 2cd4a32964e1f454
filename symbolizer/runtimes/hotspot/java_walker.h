#pragma once

#include "symbolizer/runtimes/hotspot/vm_layout.h"
#include "symbolizer/runtimes/runtime.h"

namespace corescope {

/// The addresses in `build` are those in the process.
std::unique_ptr<FrameWalker> make_java_walker(const HotSpotBuild& build,
                                              const std::shared_ptr<MemoryShare>& share);

}  // namespace corescope
