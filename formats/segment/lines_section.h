#pragma once

#include "formats/model/segment_header.h"
#include "formats/model/source_lines.h"

namespace corescope {

std::string encode_lines(const SourceLines& lines);
SourceLines decode_lines(std::string_view bytes);

/// All of the file that lies beside the segment with this header.
std::string encode_lines_file(const SourceLines& lines, const SegmentHeader& header);

}  // namespace corescope
