#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/explain/findings.h"
#include "analysis/notes/note.h"

namespace corescope {

/// A kind of answer that a message may point to.
enum class AnswerKind : uint8_t { times, stacks, counters, heatmap, hosts };

/// How one front names what its user can type or call.
class Wording {
 public:
  virtual ~Wording() = default;

  /// "--base-cpu" or "`base_cpu`", for "base-cpu".
  virtual std::string parameter(std::string_view name) const = 0;
  /// "`corescope flame`" or "`hot_stacks`".
  virtual std::string name_of(AnswerKind kind) const = 0;
  /// The same with the arguments that ask it. Printable.
  virtual std::string call_for(const FurtherLook& look, const Recording& recording) const = 0;
  /// A clause that follows the cause. Recording and importing are done in a shell, whoever asks.
  virtual std::string advice_for(Remedy remedy, const std::string& subject) const;

  /// "The cause; the remedy".
  std::string of(const Note& note) const;
  std::vector<std::string> of_each(std::span<const Note> notes) const;
  std::string of_failure(const std::exception& error) const { return of(note_of(error)); }
};

/// The finding as one sentence.
std::string summary_text(const Finding& finding, const Wording& words);
/// Its next step as one sentence; empty if it has none.
std::string next_step_text(const NextStep& next, const Recording& recording, const Wording& words);

}  // namespace corescope
