// A function's source file, with the samples of each line.
#pragma once

#include <map>

#include "analysis/views/line_tally.h"

namespace corescope {

/// Why a file is not shown. Wrong lines would be worse than none.
enum class SourceFault : uint8_t {
  none,
  no_lines,  ///< The recording has no lines of that function.
  not_found,
  too_large,
  changed_since,  ///< The file is newer than the recording, or than the program that was built of it.
  other_text,     ///< The function is not where the recording has it.
  unchecked,      ///< It is a copy, and none of its sampled functions has a name to check it by.
};

struct SourceListing {
  std::string path;  ///< That of the file that was found, and otherwise the recorded one.
  SourceFault fault = SourceFault::none;
  std::vector<std::string> lines;  ///< Printable. The first is line 1.
  /// Those of all functions in the file, by the number of the line.
  std::map<uint32_t, FlameValue> samples;
  std::vector<LineShare> own;  ///< The function's lines, the heaviest first, also if the file is not shown.
};

inline constexpr uint64_t kLargestSource = uint64_t{16} << 20;

/// Looks in each of `folders` for ever shorter ends of the recorded path, and then at that path itself.
/// `sampled` is heaviest first. `recorded_at` is when the recording ended, if that is known.
SourceListing list_source(std::span<const LineShare> sampled, const FlameName& function,
                          std::span<const std::string> folders, std::optional<WallTime> recorded_at);

}  // namespace corescope
