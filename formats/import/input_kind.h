#pragma once

#include <string_view>

namespace corescope {

enum class InputKind : uint8_t {
  segment,
  perf_data,
  perf_script,
  folded,
  sysstat_text,
  sysstat_json,
  pprof,
  cpu_profile
};

/// How much of an input's start is looked at. perf's comments alone can be long on a large machine.
inline constexpr size_t kSniffedBytes = size_t{1} << 20;

/// What the start of a decompressed input is. Throws `MalformedData`, naming the format where it can, if it
/// is nothing that we read.
InputKind kind_of_input(std::string_view start);

/// Without a byte order mark.
std::string_view without_mark(std::string_view text);

}  // namespace corescope
