#pragma once

#include <vector>

#include "formats/model/waits.h"
#include "recorder/bpf/wait_records.h"

namespace corescope {

/// What one pass through all threads has found.
struct WaitSurvey {
  std::vector<open_wait_record> open;  ///< Those that no earlier survey has reported.
  std::vector<wait_facts> others;      ///< `WAIT_STILL_OPEN` and `WAIT_REST`.
  WaitLosses losses;                   ///< The time is that since the last survey.
  capture_settings settings{};         ///< For capturing the threads.
};

/// Knows the waits that no record has told of yet.
class WaitSource {
 public:
  virtual ~WaitSource() = default;

  /// Waits for no other program. The last one reports all that it can.
  virtual WaitSurvey survey(bool is_last) = 0;
};

}  // namespace corescope
