#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <string_view>

#include "formats/error.h"

namespace corescope {

/// The place of a flag's value among `names`. Throws `UsageError`.
inline size_t choice_among(std::string_view flag, std::string_view text,
                           std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, text);
  if (found == names.end())
    throw UsageError("{} cannot be '{}'; choose among {}", flag, text, fmt::join(names, ", "));
  return static_cast<size_t>(found - names.begin());
}

}  // namespace corescope
