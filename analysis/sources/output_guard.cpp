#include "analysis/sources/output_guard.h"

#include <algorithm>
#include <filesystem>

namespace corescope {

void check_output(const Recording& recording, const std::string& path) {
  const auto is_output = [&path](const std::string& input) {
    std::error_code ignored;
    return path != "-" && std::filesystem::equivalent(input, path, ignored);
  };
  if (std::ranges::any_of(recording.origin().sources, is_output) ||
      std::ranges::any_of(recording.segments(),
                          [&](const Segment& segment) { return is_output(segment.reader.path()); }))
    throw Error("{} is being read; write to another file", path);
}

}  // namespace corescope
