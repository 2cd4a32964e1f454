#pragma once

#include <string>

#include "formats/model/flame_difference.h"
#include "formats/model/flame_tree.h"

namespace corescope {

/// A flame graph that needs no other file, with tooltips, zoom and search. `title` must be printable.
std::string flame_svg(const FlameTree& tree, const std::string& title);
std::string flame_svg(const FlameDifference& difference, const std::string& title);

}  // namespace corescope
