#pragma once

#include "answers/notebook.h"

namespace corescope {

/// With neither, the notes are only listed.
struct NoteRequest {
  std::optional<std::string> text_to_add;
  std::optional<size_t> number_to_remove;
};

struct NumberedNote : UserNote {
  size_t number = 0;  ///< Its place among all notes of the recording, from 1.
};

struct NoteAnswer {
  std::vector<NumberedNote> listed;  ///< Those about the selection, after the change.
  std::vector<std::string> warnings;
};

NoteAnswer answer_note(const AnswerScope& scope, const NoteRequest& request);

/// "14:03:07.250 to 14:03:09.000 CET, CPU 3, thread 41", with the date. Empty if it is about everything.
std::string note_subject(const UserNote& note, const Recording& recording, const TimeStyle& style);

Json notebook_json(const NoteAnswer& answer, const Recording& recording);

}  // namespace corescope
