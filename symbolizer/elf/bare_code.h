#pragma once

#include <string>
#include <vector>

#include "symbolizer/elf/call_frames.h"
#include "symbolizer/elf/elf_file.h"

namespace corescope {

/// The instructions of a file that no unwind information covers. In most files there are none.
class BareCode {
 public:
  BareCode() = default;
  /// Holds what lies outside all of `covered`, as far as `share` has the room.
  BareCode(const ElfFile& elf, std::vector<AddressRange> covered, const std::shared_ptr<MemoryShare>& share);

  /// The stretch of such code that holds `address`; empty if there is none.
  MemoryCopy around(uint64_t address) const;

  size_t memory() const { return claim_.bytes(); }

 private:
  MemoryClaim claim_;
  std::vector<std::pair<uint64_t, std::string>> stretches_;  ///< Ascending.
};

}  // namespace corescope
