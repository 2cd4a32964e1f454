#pragma once

#include "analysis/views/overview.h"
#include "analysis/views/poor_stacks.h"
#include "analysis/waits/wait_window.h"
#include "answers/json/values.h"

namespace corescope {

/// What a whole recording holds, and what it lost.
struct InfoAnswer {
  const Recording& recording;
  Overview overview;
  std::vector<CpuId> cpus;  ///< Without the unknown one.
  std::vector<DegradedTime> degraded;
  /// Why each source of counters gave nothing at some time.
  std::map<std::string, std::string> unavailable;
  PoorStacks poor_stacks;
  WaitCaveats waits;
  std::vector<std::string> warnings;
};

/// Checks every checksum.
InfoAnswer answer_info(const Inquiry& inquiry, const Wording& words);

/// What opening the recording and the inquiry's reads so far have found wrong or doubtful.
std::vector<std::string> recording_warnings(const Inquiry& inquiry, const Wording& words);

Json info_json(const InfoAnswer& answer);

}  // namespace corescope
