#pragma once

#include <string>
#include <string_view>

#include "formats/model/segment_header.h"

namespace corescope {

std::string encode_header(const SegmentHeader& header);
SegmentHeader decode_header(std::string_view bytes);

}  // namespace corescope
