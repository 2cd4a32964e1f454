#pragma once

#include "analysis/explain/findings.h"
#include "answers/json/values.h"

namespace corescope {

struct WordedFinding {
  Finding finding;
  std::string summary;
  std::string next;  ///< Empty if there is no next step.
};

struct ExplainAnswer : Answer {
  std::optional<Cause> cause;
  std::string sentence;  ///< The cause, or that there is none.
  std::string next;      ///< Empty if there is no cause.
  std::vector<Spike> spikes;
  std::vector<WordedFinding> findings;  ///< One for each check, those that found something first.
};

/// If the scope selects nothing, it is about the selection that an extract was saved with.
ExplainAnswer answer_explain(const AnswerScope& scope);

/// The scope, or if it selects nothing, the selection that its extract was saved with.
AnswerScope scope_or_saved(const AnswerScope& scope);
/// What an answer says when it has gone to that selection.
std::string saved_selection_choice(const Wording& words);

Json explanation_json(const ExplainAnswer& answer);

}  // namespace corescope
