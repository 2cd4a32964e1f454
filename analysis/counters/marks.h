#pragma once

#include <vector>

#include "analysis/reading/inquiry.h"
#include "formats/model/readings.h"

namespace corescope {

struct WallMark {
  WallTime time;
  MarkSource source = MarkSource::user;
  uint8_t level = 6;
  std::string text;
};

/// The user's marks and the kernel's log lines, in time order.
std::vector<WallMark> marks_in(const Inquiry& inquiry, WallInterval span);

}  // namespace corescope
