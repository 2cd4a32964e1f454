#pragma once

#include "analysis/spikes/spikes.h"
#include "formats/text/table.h"
#include "formats/text/time_style.h"

namespace corescope {

enum class Verdict : uint8_t { found, clear, unknown };
inline constexpr std::array<std::string_view, 3> kVerdictNames = {"found", "clear", "unknown"};

/// One check's answer. Its texts are printable.
struct Finding {
  Verdict verdict = Verdict::unknown;
  std::string summary;  ///< One sentence with its numbers, or with what would have recorded them.
  std::string next;     ///< What to look at; may be empty.
  std::vector<std::pair<std::string, TableValue>> evidence;
  std::string_view check;
};

struct Explanation {
  /// What was checked: the query, or a part if it is long.
  Query query;
  /// The CPU and time that the checks of one core looked at: the first spike's, or else the busiest CPU's.
  Query focus;
  std::vector<Spike> spikes;
  std::vector<Finding> findings;  ///< One for each check, those that found something first.
  std::vector<std::string> notes;
};

/// In the order in which the faults usually occur.
std::vector<std::string_view> check_names();

Explanation explain(const Recording& recording, const Query& query, const std::stop_token& stop = {});

}  // namespace corescope
