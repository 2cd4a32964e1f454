#include "answers/answer.h"

#include <fmt/ranges.h>

#include "analysis/waits/wait_walk.h"
#include "answers/words/recording_words.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

/// "a, b and c".
std::string listed(std::vector<std::string> items, std::string_view last_joint) {
  const std::string last = items.back();
  items.pop_back();
  return items.empty() ? last : fmt::format("{} {} {}", fmt::join(items, ", "), last_joint, last);
}

}  // namespace

AnswerScope::AnswerScope(const Inquiry& inquiry, SelectionText text, const Wording& words)
    : inquiry(inquiry),
      recording(inquiry.recording),
      words(words),
      text(std::move(text)),
      style(time_style_for(this->text, recording, words)),
      query(resolve_selection(this->text, recording, style, words)) {}

void AnswerScope::need_times(std::string_view answer) const {
  if (!recording.has_times())
    throw Error("{} has no times, and so no {}; {} shows its stacks", recording.path(), answer,
                words.name_of(AnswerKind::stacks));
}

void AnswerScope::need_samples() const {
  if (query.event.empty())
    throw Error("{} has only counters in this time, and so no stacks; {} and {} show them", recording.path(),
                words.name_of(AnswerKind::counters), words.name_of(AnswerKind::heatmap));
}

void AnswerScope::need_state() const {
  if (query.wants_waits()) need_waits(recording, query.span);
  need_samples();
  if (query.state == ThreadState::all) need_time_of_samples(recording, query);
}

void add_wait_caveats(const AnswerScope& scope, const WaitCaveats& caveats, Answer& answer) {
  answer.caveats.waits = caveats;
  if (caveats.idle == 0ns || answer.query.idle_waits != IdleWaits::automatic) return;
  answer.choice = fmt::format("{} in which threads had nothing to do is put aside; {} shown includes it",
                              format_duration(caveats.idle), scope.words.parameter("idle-waits"));
}

void note_idle_waits(const AnswerScope& scope, Answer& answer) {
  const Query& query = answer.query;
  if (query.wants_waits() && query.idle_waits == IdleWaits::automatic &&
      !shows_idle_waits(scope.recording, query))
    answer.choice =
        fmt::format("the waits of threads that had nothing to do are put aside; {} shown includes them",
                    scope.words.parameter("idle-waits"));
}

Answer answer_about(const AnswerScope& scope, const Query& query, std::span<const Note> notes) {
  return {.query = query,
          .title = selection_title(scope.recording, query, scope.style),
          .has_times = scope.recording.has_times(),
          .has_wall_clock = scope.recording.has_wall_clock(),
          .caveats = caveats_in(scope.inquiry, query),
          .notes = scope.words.of_each(notes),
          .host = scope.recording.origin().host};
}

std::vector<Note> unapplied_filters(const AnswerScope& scope, FilterSet applied, std::string_view subject) {
  Query given = scope.query;
  if (scope.text.event.empty()) given.event.clear();
  std::vector<std::string> ignored;
  std::vector<std::string> possible;
  for (size_t filter = 0; filter < applied.size(); ++filter) {
    const std::string name = scope.words.parameter(kFilterNames[filter]);
    if (applied[filter] && id_at<Filter>(filter) != Filter::event) possible.push_back(name);
    if (!applied[filter] && restricted_by(given, ~FilterSet().set(filter)) != given) ignored.push_back(name);
  }
  if (ignored.empty()) return {};
  return {fmt::format("{} {} not applied: {} can be narrowed only by time{}", listed(ignored, "and"),
                      ignored.size() == 1 ? "is" : "are", subject,
                      possible.empty() ? "" : " and by " + listed(possible, "or"))};
}

}  // namespace corescope
