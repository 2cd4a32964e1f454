#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The .cpuprofile of V8, as Chrome, Node and Deno write it.

namespace corescope {

struct CpuProfileNode {
  std::string function;  ///< Empty if it is anonymous.
  std::string url;
  std::optional<uint32_t> line;  ///< Where the function starts, counted from 1.
  uint64_t hits = 0;
  std::optional<size_t> caller;  ///< A position among the nodes.
};

/// Times are microseconds as they were written, and may be anything.
struct CpuProfile {
  /// Following callers always ends at a root.
  std::vector<CpuProfileNode> nodes;
  /// Positions among the nodes, or `kUnknownNode`.
  std::vector<uint32_t> samples;
  /// Before each sample. There may be more or fewer of them than of samples. NaN stands for what is no
  /// number.
  std::vector<double> time_deltas;
  std::optional<double> start_time;
  std::optional<double> end_time;
  /// The bytes stop being JSON, or go on after it. What came before is here.
  bool is_cut = false;

  static constexpr uint32_t kUnknownNode = UINT32_MAX;
};

bool is_cpu_profile(std::string_view start);

/// Throws `MalformedData` if the nodes are no tree.
CpuProfile parse_cpu_profile(std::string_view bytes);

}  // namespace corescope
