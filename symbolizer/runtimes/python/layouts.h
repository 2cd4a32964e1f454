#pragma once

#include <optional>
#include <string_view>

#include "symbolizer/runtimes/python/captured_frames.h"

namespace corescope {

struct PythonBuild {
  unsigned major = 3;
  unsigned minor = 0;                   ///< 0 if it is only known to be older than 3.6.
  std::optional<python_layout> layout;  ///< Empty for a version that we do not know.
  __u64 dynamic_section = 0;
};

/// The offsets of CPython 3.`minor`, without the two addresses. `runtime` is the start of _PyRuntime as the
/// file has it, where 3.13 and later publish them. Empty if the version is unknown, or they make no sense.
std::optional<python_layout> python_layout_of(unsigned minor, std::string_view runtime);

}  // namespace corescope
