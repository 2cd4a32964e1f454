#include <nlohmann/json.hpp>

#include "answers/note_answer.h"
#include "cli/command.h"
#include "cli/option_values.h"
#include "cli/output/results.h"
#include "cli/selection_options.h"
#include "formats/text/console.h"
#include "formats/text/printable.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

struct NoteArguments : RecordingArguments {
  OptionText add, remove;
  bool json = false;
};

std::string notebook_text(const NoteAnswer& answer, const AnswerScope& scope) {
  std::string text;
  for (const NumberedNote& note : answer.listed) {
    const std::string subject = note_subject(note, scope.recording, scope.style);
    text += fmt::format("{:3}  {}{}{}\n", note.number, subject, subject.empty() ? "" : "\n     ", note.text);
  }
  return text.empty() ? "No notes.\n" : text;
}

int run_note(const NoteArguments& arguments) {
  if (arguments.add && arguments.remove) throw UsageError("--add cannot go with --remove; keep one");
  const NoteRequest request{arguments.add, parse_number<size_t>(arguments.remove.value_or(""))};
  if (arguments.remove && !request.number_to_remove)
    throw UsageError("--remove cannot be '{}'; give a note's number in the list",
                     printable(*arguments.remove));
  // With no `OpenSelection`, which would warn that it shows only the first event.
  const Recording recording = arguments.open();
  const Inquiry inquiry(recording, print_note);
  const AnswerScope scope(inquiry, arguments.selection, shell_wording());
  const NoteAnswer answer = answer_note(scope, request);
  write_result(arguments.json ? json_text(notebook_json(answer, recording)) : notebook_text(answer, scope));
  std::ranges::for_each(answer.warnings, print_warning);
  return 0;
}

}  // namespace

Command note_command() {
  const auto given = std::make_shared<NoteArguments>();
  std::vector<Option> options = given->options();
  options.insert(options.begin() + 1,
                 {{"--add", "TEXT", "Add this note on the selection's time, CPUs and tids", &given->add},
                  {"--remove", "NUMBER", "Remove the note that has this number in the list", &given->remove},
                  {"--json", "", "Print JSON", &given->json}});
  return {"note", "List, add or remove the notes that are kept beside a recording", std::move(options),
          [given] { return run_note(*given); }};
}

}  // namespace corescope
