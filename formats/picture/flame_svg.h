#pragma once

#include <span>
#include <string>

#include "formats/model/flame_difference.h"
#include "formats/model/flame_tree.h"

namespace corescope {

/// A flame graph that needs no other file, with tooltips, zoom and search. Each of `notes` gets a line below
/// the title. All text must be printable. It opens zoomed to the node `zoom`, also in a viewer with no
/// script.
std::string flame_svg(const FlameTree& tree, const std::string& title, std::span<const std::string> notes,
                      uint32_t zoom = 0);
std::string flame_svg(const FlameDifference& difference, const std::string& title,
                      std::span<const std::string> notes, uint32_t zoom = 0);

}  // namespace corescope
