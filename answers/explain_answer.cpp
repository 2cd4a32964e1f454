#include "answers/explain_answer.h"

#include <nlohmann/json.hpp>

#include "answers/json/evidence_json.h"
#include "answers/spikes_answer.h"
#include "answers/words/caveat_words.h"

namespace corescope {

ExplainAnswer answer_explain(const AnswerScope& scope) {
  Explanation explanation = explain(scope.inquiry, scope.query);
  ExplainAnswer answer{answer_about(scope, explanation.query, explanation.notes),
                       std::move(explanation.spikes)};
  for (const Finding& finding : explanation.findings)
    answer.findings.push_back(
        {finding, summary_text(finding, scope.words), next_step_text(finding, scope.recording, scope.words)});
  return answer;
}

Json explanation_json(const ExplainAnswer& answer) {
  constexpr size_t kListedSpikes = 5;
  Json result{{"findings", Json::array()}};
  for (const auto& [finding, summary, next] : answer.findings)
    result["findings"].push_back({{"check", finding.check},
                                  {"verdict", kVerdictNames[index_of(finding.verdict)]},
                                  {"summary", summary},
                                  {"evidence", evidence_json(finding.evidence)},
                                  {"next", text_or_null(next)}});
  result.update(times_json(answer));
  result["spikes"] = Json::array();
  for (const Spike& spike : std::span(answer.spikes).first(std::min(kListedSpikes, answer.spikes.size())))
    result["spikes"].push_back(spike_json(spike));
  result["notes"] = answer.notes;
  for (const std::string& sentence : describe_caveats(answer.caveats)) result["notes"].push_back(sentence);
  result.update(caveats_json(answer.caveats));
  return result;
}

}  // namespace corescope
