// Turns a query's names and patterns into the keys that a store can choose by.
#pragma once

#include "fleet/stores/store.h"

namespace corescope {

KeySet chosen_actors(std::span<const Actor> actors, const Query& query);

/// Those of `stacks` that the query's patterns keep.
KeySet chosen_stacks(const KeySet& stacks, const StackNames& names, const Query& query);

}  // namespace corescope
