#include "cli/follower/hook_input.h"

#include <nlohmann/json.hpp>

#include "answers/explain_answer.h"
#include "answers/spikes_answer.h"
#include "answers/words/cause_words.h"
#include "cli/follower/recent_segments.h"

namespace corescope {

std::string hook_input(const Recording& history, const Cause& incident, uint64_t suppressed) {
  // A spike that ends this near to the recording's end has not been seen to end.
  constexpr Nanos kStillGoing = 200ms;
  const Spike& spike = incident.spike;
  const Inquiry inquiry(history);
  AnswerScope scope(inquiry, {}, shell_wording());
  scope.query = host_query(history, spike.span);
  ExplainAnswer answer = answer_explain(scope);
  // Another incident of the same moment has a call of its own.
  if (!answer.cause || answer.cause->spike.pid != spike.pid) {
    Explanation own{.query = scope.query, .cause = incident, .searched = history.span().length()};
    follow_waits(inquiry, scope.query, *own.cause);
    answer.sentence = cause_sentence(own, scope.words);
    answer.cause = std::move(own.cause);
    answer.next.clear();
  }
  Json input{{"host", text_or_null(history.latest_header().fact("hostname"))},
             {"recording", history.path()},
             {"spike", spike_json(spike)},
             {"ongoing", spike.traits.is_unfinished || spike.span.end > history.span().end - kStillGoing},
             {"suppressed", suppressed}};
  input.update(explanation_json(answer));
  return json_line(input) + "\n";
}

}  // namespace corescope
