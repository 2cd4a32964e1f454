#pragma once

#include <vector>

#include "analysis/query/query.h"
#include "analysis/recording/recording.h"

namespace corescope {

/// Some minutes that are sampled at one rate, and are their own baseline.
struct SampledStretch {
  WallInterval span;
  Nanos period{};
  bool samples_idle = false;
  /// It is the same in a search of the whole recording: the query's span has not cut it.
  bool is_whole = true;
};

/// Those of the query's event within its span, in order.
std::vector<SampledStretch> sampled_stretches(const Recording& recording, const Query& query);

}  // namespace corescope
