#pragma once

#include "symbolizer/runtimes/runtime.h"
#include "symbolizer/runtimes/v8/v8_layout.h"

namespace corescope {

std::unique_ptr<FrameWalker> make_script_walker(const V8Layout& layout,
                                                const std::shared_ptr<MemoryShare>& share);

}  // namespace corescope
