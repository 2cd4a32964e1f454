// What all questions start from, and what all answers have.
#pragma once

#include "analysis/reading/inquiry.h"
#include "analysis/views/caveats.h"
#include "answers/selection/selection.h"

namespace corescope {

/// A selection in a recording, and the words of whoever asks about it.
struct AnswerScope {
  /// Throws as `resolve_selection` does.
  AnswerScope(const Inquiry& inquiry, SelectionText text, const Wording& words);

  /// Each throws if the recording has none, and so no such answer.
  void need_times(std::string_view answer) const;
  void need_samples() const;
  /// The same for what the query's state needs.
  void need_state() const;

  const Inquiry& inquiry;
  const Recording& recording;
  const Wording& words;
  SelectionText text;
  TimeStyle style;
  Query query;
};

struct Answer {
  /// What it is about. That is less than was asked if the answer chose a spike, and more if it could not
  /// apply a filter.
  Query query;
  std::string title;
  bool has_times = false;
  bool has_wall_clock = false;
  Caveats caveats;
  /// What it chose because the request left that open; empty if nothing.
  std::string choice;
  /// What else a reader must know, beside the caveats.
  std::vector<std::string> notes;
  std::string host;  ///< Only if it is about one host of a fleet.
};

/// Call it after reading, since that is what finds damage.
Answer answer_about(const AnswerScope& scope, const Query& query, std::span<const Note> notes = {});

/// Gives the answer what a reading of waits has found, and says so if idle ones were put aside.
void add_wait_caveats(const AnswerScope& scope, const WaitCaveats& caveats, Answer& answer);
/// For an answer that does not know how much it has put aside.
void note_idle_waits(const AnswerScope& scope, Answer& answer);

/// "--pid is not applied: SUBJECT can be narrowed only by --cpu", if the scope has other filters than
/// `applied`.
std::vector<Note> unapplied_filters(const AnswerScope& scope, FilterSet applied, std::string_view subject);

}  // namespace corescope
