#pragma once

#include <span>

#include "formats/model/readings.h"
// The sections of things that happen at a time of their own. Each can be read alone.

namespace corescope {

std::string encode_marks(std::span<const Mark> marks);
std::vector<Mark> decode_marks(std::string_view bytes);

std::string encode_intervals(std::span<const TraceInterval> intervals);
std::vector<TraceInterval> decode_intervals(std::string_view bytes);

}  // namespace corescope
