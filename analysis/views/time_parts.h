// Cuts one side of a comparison into parts in time, to see how evenly each function's time is spread.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "analysis/views/difference.h"

namespace corescope {

struct TimeParts {
  using Weights = std::vector<double>;  ///< For each part.

  std::vector<double> seconds;  ///< For how long each part was sampled. Empty if the side has no times.
  /// By their labels. A function has its own time, without its callees'.
  absl::flat_hash_map<std::string, Weights> functions, threads;
};

/// Of a long side, it reads only the start of each part.
TimeParts cut_into_parts(const ComparedSide& side);

}  // namespace corescope
