#include "answers/export_answer.h"

#include <fmt/format.h>

#include "analysis/spikes/spikes.h"
#include "analysis/views/baseline.h"
#include "analysis/waits/wait_walk.h"
#include "answers/notebook.h"
#include "answers/selection/saved_selection.h"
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

/// A timeline with holes where threads waited tells half the story, so it gets the waits unless told
/// otherwise.
bool can_add_waits(const AnswerScope& scope) {
  return scope.text.state.empty() && !scope.query.wants_waits() && scope.query.kinds == kBusyKinds &&
         has_waits(scope.recording, scope.query.span) &&
         scope.recording.event_named(scope.query.event).is_clock;
}

void forget_earlier_extract(std::map<std::string, std::string>& facts) {
  std::erase_if(facts, [](const auto& fact) {
    return fact.first == kNotesFact || fact.first.starts_with(kSavedFactPrefix);
  });
}

Answer extract_with_context(const AnswerScope& scope, OutputFile& out, const WalkProgress& progress) {
  // Spikes are sought in the context, and a spike or a wait at its edge is held against what is usual there.
  constexpr Nanos kMargin = kSpikeContext + kUsualReach;
  const WallInterval selected = scope.query.span;
  Query kept{scope.recording.span().clipped_to({selected.start - kMargin, selected.end + kMargin}),
             scope.query.event};
  kept.kinds.set();
  std::map<std::string, std::string> own = selection_as_facts(scope.query, scope.recording);
  std::optional<std::string> lack_of_notes;
  try {
    if (const std::vector<UserNote> notes = notes_about(read_notebook(scope.recording), kept); !notes.empty())
      own[kNotesFact] = notes_as_fact(notes);
  } catch (const Error& error) {
    lack_of_notes = fmt::format("the extract has no notes: {}", error.what());
  }
  const auto edit_facts = [&own](auto& facts) {
    forget_earlier_extract(facts);
    facts.merge(own);
  };
  const uint64_t samples = extract_segment(scope.inquiry, kept, WalkedEvents::all, out, progress,
                                           {.edit_facts = edit_facts, .keeps_all_names = true});
  Answer answer = answer_of_writing(scope, kept, samples);
  if (lack_of_notes) answer.notes.push_back(*lack_of_notes);
  answer.choice = "the extract has all CPUs and threads" +
                  (scope.recording.has_times() ? " from " + scope.style.range(kept.span, 0) : "");
  return answer;
}

}  // namespace

Answer answer_export(const AnswerScope& scope, const ExportRequest& request, OutputFile& out,
                     const WalkProgress& progress) {
  scope.need_state();
  if (request.format.needs_times) scope.need_times(fmt::format("{} export", request.format.name));
  Query query = request.with_idle ? with_idle(scope.query) : scope.query;
  if (request.format.maker == trace_exporter && can_add_waits(scope)) query.state = ThreadState::all;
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

Answer answer_extract(const AnswerScope& scope, OutputFile& out, const WalkProgress& progress,
                      ExtractReach reach) {
  if (reach == ExtractReach::with_context) return extract_with_context(scope, out, progress);
  Query query = scope.query;
  // Idle ticks cost little, and without them the extract could not tell idle from lost.
  if (scope.text.kind.empty()) query.kinds.set();
  const WalkedEvents events = scope.text.event.empty() ? WalkedEvents::all : WalkedEvents::selected;
  return answer_of_writing(
      scope, query,
      extract_segment(scope.inquiry, query, events, out, progress, {.edit_facts = forget_earlier_extract}));
}

}  // namespace corescope
