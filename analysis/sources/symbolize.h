#pragma once

#include <set>

#include "analysis/reading/inquiry.h"

namespace corescope {

struct SymbolizeResult {
  uint64_t frames = 0;  ///< In programs and libraries, counted once in each segment.
  uint64_t with_lines = 0;
  uint64_t newly_named = 0;
  std::set<std::string> files_without_lines;
};

/// Writes the lines and inlined calls of each segment's frames beside it. What an earlier run found is kept.
/// `server` is a debuginfod's address, or empty. `progress` takes the segments done.
SymbolizeResult symbolize(const Inquiry& inquiry, const std::string& symfs, const std::string& server,
                          const std::function<void(size_t)>& progress);

}  // namespace corescope
