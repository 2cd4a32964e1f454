// A fleet that is a database of ClickHouse.
#pragma once

#include "fleet/database/database.h"
#include "fleet/stores/store.h"

namespace corescope {

/// One question fetches at most this much of a host's segments.
inline constexpr uint64_t kMostFetchedBytes = uint64_t{1} << 30;

std::unique_ptr<FleetStore> open_database_store(std::unique_ptr<Database> database);

}  // namespace corescope
