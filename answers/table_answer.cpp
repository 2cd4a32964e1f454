#include "answers/table_answer.h"

#include <fmt/format.h>

#include <set>

#include "answers/words/recording_words.h"

namespace corescope {

Answer answer_table(const AnswerScope& scope, const TableRequest& request,
                    const std::function<void(const std::string& title, Table part)>& visit) {
  scope.need_times("counters");
  const Topic& topic = request.topic;
  const Query query = restricted_by(scope.query, topic.filters);
  const std::string title = selection_title(scope.recording, query, scope.style);
  std::set<std::string> own_notes;
  bool has_rows = false;
  const auto take = [&](Table part) {
    own_notes.insert(part.notes.begin(), part.notes.end());
    has_rows = has_rows || !part.rows.empty();
    visit(title, std::move(part));
  };
  if (request.hottest) {
    take(hottest_rows(scope.inquiry, query, topic, request.step, *request.hottest));
  } else {
    visit_topic(scope.inquiry, query, topic, request.step, take);
  }
  std::vector<Note> notes =
      unapplied_filters(scope, topic.filters, fmt::format("the table '{}'", topic.name));
  if (!query.comms.empty() && topic.filters[index_of(Filter::tid)])
    notes.emplace_back(
        fmt::format("the table '{}' knows no processes, so {} keeps only the threads that have that name",
                    topic.name, scope.words.parameter("comm")));
  notes.insert(notes.end(), own_notes.begin(), own_notes.end());
  if (!has_rows) notes.push_back(why_no_rows(scope.inquiry, query, topic));
  return answer_about(scope, query, notes);
}

}  // namespace corescope
