#pragma once

#include "tests/support/scratch.h"
#include "tests/support/staged_recording.h"

namespace corescope {

/// A folder with staged segments for each host.
class StagedFleet : public Scratch {
 public:
  /// The segment starts `later` than staged ones do.
  void add(const std::string& host, StagedSegment segment, Nanos later) const {
    segment.header.clock = {kStagedBoot + later, kStagedStart + later};
    segment.header.sequence = 1 + static_cast<uint64_t>(later / 1s);
    std::filesystem::create_directories(path() + "/" + host);
    segment.write_into(path() + "/" + host);
  }
};

}  // namespace corescope
