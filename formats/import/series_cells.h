#pragma once

#include <span>
#include <string>
#include <vector>

#include "formats/import/series_csv.h"

namespace corescope {

// One column of a user's CSV. What its cells leave open singly, they often settle together.

/// A date and a time, a time of day or a plain number.
bool looks_like_time(std::string_view cell);
bool looks_like_number(std::string_view cell);

/// Both give nothing for a cell that they cannot read, and throw `MalformedData` if the column is ambiguous.
std::vector<std::optional<WallTime>> read_time_column(std::span<const std::string> cells,
                                                      const SeriesOptions& options);
std::vector<std::optional<double>> read_number_column(std::span<const std::string> cells, char delimiter,
                                                      char decimal_mark);

}  // namespace corescope
