#pragma once

#include <re2/re2.h>

#include <string>
#include <vector>

#include "formats/model/flame_tree.h"

namespace corescope {

struct FlameBox {
  uint32_t node = 0;
  uint32_t depth = 0;
  float left = 0;
  float right = 0;
};

/// The boxes of `zoom` and what it called, across `width` pixels, with its callers at full width below.
/// Those narrower than half a pixel are left out, so the count follows the screen and not the tree.
std::vector<FlameBox> lay_out_flame(const FlameTree& tree, uint32_t zoom, float width);

/// Following the heaviest callee from `zoom`, the depth at which it stops being a large part.
uint32_t hot_path_depth(const FlameTree& tree, uint32_t zoom);

/// The names from the root to a node, and the reverse. The root for names that lead nowhere in this tree.
std::vector<std::string> names_to(const FlameTree& tree, uint32_t node);
uint32_t node_of(const FlameTree& tree, std::span<const std::string> names);

struct FlameSearch {
  std::vector<bool> names;  ///< Which of the tree's names match; empty if there is no search.
  FlameValue matched;       ///< A stack counts once, however many of its frames match.

  bool matches(uint32_t name) const { return name < names.size() && names[name]; }
};

/// A search ignores case unless its pattern has a capital.
RE2::Options search_options(const std::string& pattern);
/// The same as one expression; empty if the pattern is, or is not valid.
std::string search_expression(const std::string& pattern);
/// Leaves `matched` at nothing.
FlameSearch search_names(std::span<const FlameName> names, const std::string& pattern);
FlameSearch search_flame(const FlameTree& tree, const std::string& pattern);

}  // namespace corescope
