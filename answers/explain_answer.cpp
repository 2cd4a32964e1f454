#include "answers/explain_answer.h"

#include <nlohmann/json.hpp>

#include <ranges>

#include "answers/json/evidence_json.h"
#include "answers/selection/saved_selection.h"
#include "answers/spikes_answer.h"
#include "answers/words/cause_words.h"
#include "answers/words/caveat_words.h"

namespace corescope {
namespace {

Json cause_json(const ExplainAnswer& answer) {
  constexpr size_t kListedRelated = 8;
  if (!answer.cause) return {};
  const Spike& spike = answer.cause->spike;
  // What a stall finds running is chance.
  const bool is_stall = spike.pattern == SpikePattern::stall;
  Json result{{"summary", answer.sentence}, {"state", spike.is_waiting() ? "waiting" : "running"}};
  result.update(portrait_json(is_stall ? ThreadPortrait() : static_cast<const ThreadPortrait&>(spike)));
  Json related = Json::array();
  for (const Spike& other : answer.cause->related | std::views::take(kListedRelated))
    related.push_back(spike_json(other));
  result.update(
      {{"share",
        is_stall || spike.function.empty() ? Json() : Json(std::round(spike.function_share * 1000) / 1000)},
       {"stack_key", stack_key_json(spike)},
       {"waker", spike.waker ? portrait_json(*spike.waker) : Json()},
       {"start", unix_seconds(spike.span.start)},
       {"end", unix_seconds(spike.span.end)},
       {"reason", reason_json(spike.reason)},
       {"still_waiting", spike.traits.is_unfinished},
       {"mechanism", text_or_null(std::string(kMechanismNames[index_of(spike.mechanism)]))},
       {"victim", answer.cause->victim ? held_up_json(*answer.cause->victim) : Json()},
       {"held_up", held_up_json(spike.held_up)},
       {"related", std::move(related)},
       {"evidence", cause_evidence(*answer.cause)},
       {"next", text_or_null(answer.next)}});
  return with_host(answer, result);
}

}  // namespace

AnswerScope scope_or_saved(const AnswerScope& scope) {
  const SelectionText text = given_or_saved(scope.text, scope.recording);
  // The asker may have narrowed the query beyond what its text says.
  if (text == scope.text || scope.query != AnswerScope(scope.inquiry, scope.text, scope.words).query)
    return scope;
  return {scope.inquiry, text, scope.words};
}

std::string saved_selection_choice(const Wording& words) {
  return fmt::format("this is about the selection that the extract was saved with; {} +0s selects all of it",
                     words.parameter("from"));
}

ExplainAnswer answer_explain(const AnswerScope& scope) {
  const Query asked = scope_or_saved(scope).query;
  Explanation explanation = explain(scope.inquiry, asked == scope.query ? asked : while_running(asked));
  ExplainAnswer answer{answer_about(scope, explanation.query, explanation.notes), explanation.cause,
                       cause_sentence(explanation, scope.words),
                       next_step_text(explanation.next, scope.recording, scope.words),
                       std::move(explanation.spikes)};
  if (asked != scope.query) answer.choice = saved_selection_choice(scope.words);
  if (explanation.is_of_first_incident)
    answer.choice = fmt::format(
        "explaining {}; {}, or {} and {}, choose another time",
        explanation.incidents > 1 ? fmt::format("the most unusual of {} incidents", explanation.incidents)
                                  : "the incident that stands out",
        scope.words.parameter("at"), scope.words.parameter("from"), scope.words.parameter("to"));
  for (const Finding& finding : explanation.findings)
    answer.findings.push_back({finding, summary_text(finding, scope.words),
                               next_step_text(finding.next, scope.recording, scope.words)});
  return answer;
}

Json explanation_json(const ExplainAnswer& answer) {
  constexpr size_t kListedSpikes = 5;
  Json result{{"summary", answer.sentence}, {"cause", cause_json(answer)}, {"findings", Json::array()}};
  for (const auto& [finding, summary, next] : answer.findings)
    result["findings"].push_back(
        {{"check", finding.check},
         {"verdict", kVerdictNames[index_of(finding.verdict)]},
         {"background",
          finding.is_background && (finding.verdict == Verdict::found || finding.check == "steal")},
         {"seconds", finding.verdict == Verdict::found && finding.seconds
                         ? Json(std::round(*finding.seconds * 1000) / 1000)
                         : Json()},
         {"summary", summary},
         {"evidence", evidence_json(finding.evidence)},
         {"next", text_or_null(next)}});
  result.update(times_json(answer));
  result["spikes"] = Json::array();
  for (const Spike& spike : std::span(answer.spikes).first(std::min(kListedSpikes, answer.spikes.size())))
    result["spikes"].push_back(with_host(answer, spike_json(spike)));
  result["notes"] = answer.notes;
  for (const std::string& sentence : describe_caveats(answer.caveats)) result["notes"].push_back(sentence);
  result.update(caveats_json(answer.caveats));
  return result;
}

}  // namespace corescope
