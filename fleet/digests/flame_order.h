#pragma once

#include <span>
#include <vector>

#include "formats/model/dictionary.h"

namespace corescope {

/// For each node, its place in a walk of the flame graph that takes a caller and then all that it calls.
/// Nodes share a place if their frames have the same keys from the root, and both or neither are truncated.
std::vector<uint32_t> places_in_flame_graph(const Dictionary& dictionary,
                                            std::span<const uint64_t> function_keys);

}  // namespace corescope
