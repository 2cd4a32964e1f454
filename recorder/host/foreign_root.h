#pragma once

#include "formats/bytes/file.h"

namespace corescope {

/// An O_PATH descriptor for `path`, as a process with that root folder would find it. No link leads out.
File locate_below(const File& root, const std::string& path, uint64_t flags);

}  // namespace corescope
