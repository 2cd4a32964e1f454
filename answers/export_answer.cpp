#include "answers/export_answer.h"

#include <fmt/format.h>

#include "analysis/waits/wait_walk.h"
#include "answers/words/caveat_words.h"

namespace corescope {
namespace {

Answer answer_of_writing(const AnswerScope& scope, const Query& query, uint64_t samples) {
  Answer answer = answer_about(scope, query);
  if (samples == 0 && !query.event.empty())
    answer.notes.push_back(
        fmt::format("no {} matches the selection", query.wants_samples() ? "sample" : "wait"));
  return answer;
}

}  // namespace

Answer answer_export(const AnswerScope& scope, const ExportRequest& request, OutputFile& out,
                     const WalkProgress& progress) {
  scope.need_state();
  if (request.format.needs_times) scope.need_times(fmt::format("{} export", request.format.name));
  const Query query = request.with_idle ? with_idle(scope.query) : scope.query;
  // The file states its losses before its samples.
  scope.inquiry.find_damage(query.span);
  Answer ahead = answer_about(scope, query);
  if (query.wants_waits()) ahead.caveats.waits = wait_caveats_in(scope.inquiry, query);
  const ExportWords words{ahead.title, describe_losses(ahead.caveats.losses),
                          describe_all_but_losses(ahead.caveats)};
  Answer answer = answer_of_writing(
      scope, query, export_samples(scope.inquiry, query, words, request.format.maker, out, progress));
  answer.caveats.waits = ahead.caveats.waits;
  note_idle_waits(scope, answer);
  const EventInfo event = scope.recording.event_named(query.event);
  if (request.format.maker == trace_exporter && !event.is_clock && !event.busy_rates.empty())
    answer.notes.emplace_back(
        "these samples were taken in frequency mode, so an unbroken slice may be a light load");
  return answer;
}

Answer answer_extract(const AnswerScope& scope, OutputFile& out, const WalkProgress& progress) {
  Query query = scope.query;
  // Idle ticks cost little, and without them the extract could not tell idle from lost.
  if (scope.text.kind.empty()) query.kinds.set();
  const WalkedEvents events = scope.text.event.empty() ? WalkedEvents::all : WalkedEvents::selected;
  return answer_of_writing(scope, query, extract_segment(scope.inquiry, query, events, out, progress));
}

}  // namespace corescope
