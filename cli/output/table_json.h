#pragma once

#include "cli/output/results.h"
#include "formats/text/table.h"

namespace corescope {

/// An object for each row, under the columns' keys. Unknown is null.
Json rows_json(const Table& table);

}  // namespace corescope
