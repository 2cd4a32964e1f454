#pragma once

#include "analysis/explain/evidence.h"
#include "analysis/spikes/spikes.h"

namespace corescope {

enum class Verdict : uint8_t { found, clear, unknown };
inline constexpr std::array<std::string_view, 3> kVerdictNames = {"found", "clear", "unknown"};

/// Another question to put to the same recording.
struct FurtherLook {
  enum class View : uint8_t { stacks, difference, replay, frequency, processes };

  View view = View::stacks;
  Query query;
  std::string_view purpose;  ///< What follows the view's name, such as "shows every caller".
};

/// What to do after a finding. Each part may be missing.
struct NextStep {
  Note advice;  ///< What to change on the host, or to record.
  std::optional<FurtherLook> look;

  bool empty() const { return advice.empty() && !look; }
};

/// One check's answer. Its texts are printable.
struct Finding {
  Verdict verdict = Verdict::unknown;
  Note summary;  ///< One sentence with its numbers, or with what would have recorded them.
  NextStep next;
  FindingEvidence evidence;
  std::string_view check;
};

struct Explanation {
  /// What was checked: the query, or a part if it is long.
  Query query;
  /// The CPU and time that the checks of one core looked at: the first spike's, or else the busiest CPU's.
  Query focus;
  std::vector<Spike> spikes;
  std::vector<Finding> findings;  ///< One for each check, those that found something first.
  std::vector<Note> notes;
};

/// In the order in which the faults usually occur.
std::vector<std::string_view> check_names();

Explanation explain(const Inquiry& inquiry, const Query& query);

}  // namespace corescope
