#include "formats/model/flame_difference.h"

#include <fmt/format.h>

namespace corescope {

std::string FlameDifference::describe(size_t node) const {
  return fmt::format("{:.1f} to {:.1f} {}, {:+.1f}", total[node].before, total[node].after,
                     kDifferenceUnitNames[static_cast<size_t>(unit)], total[node].change());
}

}  // namespace corescope
