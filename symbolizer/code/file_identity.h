#pragma once

#include "formats/bytes/file.h"
#include "formats/perf/records.h"

namespace corescope {

/// True if `file` is the inode that the kernel reported for a mapping. Its contents may have changed since.
bool has_identity(const File& file, const FileIdentity& identity);

bool is_on_overlay(const File& file);

}  // namespace corescope
