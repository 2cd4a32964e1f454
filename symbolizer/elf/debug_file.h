#pragma once

#include <functional>
#include <memory>
#include <string>

#include "symbolizer/elf/elf_file.h"

namespace corescope {

using PathOpener = std::function<File(const std::string& path)>;

/// What an ELF file says about its separate debug file.
struct DebugLink {
  std::string build_id;
  std::vector<std::string> places;  ///< By build id, then by .gnu_debuglink.
  uint32_t checksum = 0;
};

/// `elf` is at `path`.
DebugLink debug_link_of(const ElfFile& elf, const std::string& path);

/// Null if there is none. One that belongs to another build is never returned.
std::unique_ptr<ElfFile> find_debug_file(const DebugLink& link, const PathOpener& open);

}  // namespace corescope
