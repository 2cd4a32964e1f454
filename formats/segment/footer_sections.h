#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/model/summary.h"

// The footer repeats what the blocks hold, in forms that are quick to open.

namespace corescope {

struct BlockPlace {
  uint64_t offset = 0;
  MonoInterval span;
  bool operator==(const BlockPlace&) const = default;
};

std::string encode_index(std::span<const BlockPlace> blocks);
std::vector<BlockPlace> decode_index(std::string_view bytes);

std::string encode_totals(const Totals& totals);
Totals decode_totals(std::string_view bytes);

std::string encode_summary(const Summary& summary);
Summary decode_summary(std::string_view bytes);

}  // namespace corescope
