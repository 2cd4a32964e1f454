#pragma once

#include "analysis/explain/cause.h"
#include "analysis/explain/evidence.h"

namespace corescope {

enum class Verdict : uint8_t { found, clear, unknown };
inline constexpr std::array<std::string_view, 3> kVerdictNames = {"found", "clear", "unknown"};

/// Another question to put to the same recording.
struct FurtherLook {
  enum class View : uint8_t { stacks, difference, replay, frequency, processes, waits };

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
  /// The time that a found condition took or wasted within the selection, where that can be told.
  std::optional<double> seconds;
  bool is_background = false;  ///< It is just as true outside the selection, or true only there.
  bool is_elsewhere = false;   ///< It is true only there.

  /// "FOUND", or for the background "usual" or "found"; or "clear" or "unknown".
  std::string_view label() const {
    if (verdict != Verdict::found || is_elsewhere) return kVerdictNames[index_of(verdict)];
    return is_background ? "usual" : "FOUND";
  }
};

struct Explanation {
  /// What was checked: the query, or the time of its first incident if it is long or has no time of its own.
  Query query;
  std::optional<Cause> cause;
  /// With no cause, an incident of the same time that is not seen to have touched the selected threads, or a
  /// spike that lasts for all the time.
  std::optional<Spike> bystander;
  NextStep next;     ///< After the cause.
  Nanos searched{};  ///< The time that the usual is known from.
  Note blindness;    ///< Why no cause could be found, if the recording lacks what that takes.
  bool has_waits = false;
  bool is_of_first_incident = false;
  size_t incidents = 0;  ///< The unusual ones among `spikes`.
  std::vector<Spike> spikes;
  /// One for each check. Those that found something come first, by the time that they account for.
  std::vector<Finding> findings;
  std::vector<Note> notes;
};

/// In the order in which the faults usually occur.
std::vector<std::string_view> check_names();

/// The time on each side in which `explain` looks for what is usual. It is as much as a click can wait for:
/// half a minute with 96 CPUs, and more with fewer.
Nanos explained_context(size_t cpus);

Explanation explain(const Inquiry& inquiry, const Query& query);

}  // namespace corescope
