// A filter as the parts that a user has added to it, in words.
#pragma once

#include "analysis/query/query.h"

namespace corescope {

/// The expression that finds this name alone.
std::string exact_pattern(const std::string& name);
/// The name of such an expression; any other between slashes.
std::string pattern_in_words(const std::string& pattern);

struct FilterPart {
  std::string label;  ///< Printable, such as "Without gzip".
  Query rest;         ///< The filter with this part taken out.
};

std::vector<FilterPart> parts_of_filter(const Query& filter);

}  // namespace corescope
