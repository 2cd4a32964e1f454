#pragma once

#include <functional>
#include <memory>
#include <string>

#include "symbolizer/elf/elf_file.h"

namespace corescope {

using PathOpener = std::function<File(const std::string& path)>;

/// The separate debug file of `elf`, which is at `path`: by build id, then by .gnu_debuglink. One that
/// belongs to another build is never returned.
std::unique_ptr<ElfFile> find_debug_file(const ElfFile& elf, const std::string& path, const PathOpener& open);

}  // namespace corescope
