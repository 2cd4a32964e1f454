#include "answers/note_answer.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "formats/text/quantities.h"

namespace corescope {

NoteAnswer answer_note(const AnswerScope& scope, const NoteRequest& request) {
  const Query& query = scope.query;
  if (request.text_to_add)
    add_note(scope.recording, {query.span, query.cpus, query.tids, *request.text_to_add});
  if (const auto number = request.number_to_remove) {
    const std::vector<UserNote> notes = read_notebook(scope.recording);
    if (*number == 0 || *number > notes.size())
      throw Error("there is no note {}, as the recording has {}; list them to see their numbers", *number,
                  counted(notes.size(), "note"));
    remove_note(scope.recording, notes[*number - 1]);
  }
  NoteAnswer answer{.warnings = scope.words.of_each(
                        unapplied_filters(scope, filter_set({Filter::cpu, Filter::tid}), "a note"))};
  Query listed = query;
  // A note outlives the segments that it is about, and must still be found to be removed.
  if (!scope.text.names_a_time()) listed.span = {WallTime(), WallTime(kMaxTime)};
  size_t number = 0;
  for (const UserNote& note : read_notebook(scope.recording)) {
    ++number;
    if (!notes_about({note}, listed).empty()) answer.listed.push_back({note, number});
  }
  return answer;
}

std::string note_subject(const UserNote& note, const Recording& recording, const TimeStyle& style) {
  std::vector<std::string> parts;
  if (recording.has_times()) parts.push_back(style.range(note.span));
  if (!note.cpus.empty()) parts.push_back(describe_cpus(note.cpus));
  if (!note.tids.empty())
    parts.push_back(fmt::format("thread{} {}", note.tids.size() == 1 ? "" : "s", fmt::join(note.tids, ",")));
  return fmt::to_string(fmt::join(parts, ", "));
}

Json notebook_json(const NoteAnswer& answer, const Recording& recording) {
  Json rows = Json::array();
  for (const NumberedNote& note : answer.listed) {
    Json row{{"number", note.number}};
    row.update(span_json(note.span, recording));
    row.update({{"cpus", note.cpus}, {"tids", note.tids}, {"text", note.text}});
    rows.push_back(std::move(row));
  }
  return {{"notes", std::move(rows)}};
}

}  // namespace corescope
