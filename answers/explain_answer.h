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

ExplainAnswer answer_explain(const AnswerScope& scope);

Json explanation_json(const ExplainAnswer& answer);

}  // namespace corescope
