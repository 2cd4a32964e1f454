#pragma once

#include <algorithm>
#include <array>

#include "formats/model/flame_tree.h"

namespace corescope {

struct BeforeAndAfter {
  double before = 0;
  double after = 0;

  double change() const { return after - before; }
  void operator+=(const BeforeAndAfter& other) { *this = {before + other.before, after + other.after}; }
};

enum class DifferenceUnit : uint8_t {
  cpu_time,  ///< Milliseconds in a second, so that a full core is 1,000.
  events,    ///< In a second.
  percent,   ///< Of each side's own weight.
};
inline constexpr std::array<std::string_view, 3> kDifferenceUnitNames = {"ms/s", "events/s", "%"};

/// The stacks of two profiles in one tree. A frame is as wide as both together, so what has gone shows too.
struct FlameDifference {
  FlameTree tree;
  std::vector<BeforeAndAfter> self, total;  ///< For each node.
  DifferenceUnit unit = DifferenceUnit::cpu_time;

  /// From -1 for what has gone to 1 for what is new.
  double growth(size_t node) const {
    return total[node].change() / std::max(total[node].before + total[node].after, 1e-12);
  }
  /// "20.0 to 950.0 ms/s, +930.0".
  std::string describe(size_t node) const;
};

}  // namespace corescope
