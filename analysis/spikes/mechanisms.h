#pragma once

#include "analysis/spikes/spikes.h"
#include "formats/model/flame_tree.h"

namespace corescope {

/// The one that a stack through this function shows. Of several in one stack, the first in the enum holds: a
/// collector takes page faults, and reclaim spins.
Mechanism mechanism_of(const FlameName& name);

bool starts_or_ends_a_process(const FlameName& name);

}  // namespace corescope
