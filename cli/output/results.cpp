#include "cli/output/results.h"

#include "answers/words/caveat_words.h"
#include "formats/bytes/output_file.h"
#include "formats/text/console.h"

namespace corescope {

void write_result(std::string_view bytes, const std::optional<std::string>& path) {
  end_progress();
  write_file(path.value_or("-"), bytes);
}

void write_with_progress(const std::string& path, bool is_binary, mode_t mode,
                         const std::function<Answer(OutputFile&, const WalkProgress&)>& write) {
  OutputFile out(path, mode);
  if (is_binary && out.is_terminal())
    throw UsageError("this is binary data, and the output is a terminal; redirect it, or give -o a file");
  const Answer answer = write(out, [&](double share) {
    if (!out.is_terminal()) show_progress("writing " + path, static_cast<uint64_t>(share * 1000), 1000);
  });
  out.finish();
  end_progress();
  print_remarks(answer);
}

std::string notes_for_file(std::span<const std::string> notes, const std::optional<std::string>& path) {
  if (notes.empty() || path.value_or("-") == "-") return {};
  std::string text = "\n";
  for (const std::string& note : notes) text += "Note: " + note + "\n";
  return text;
}

void print_remarks(const Answer& answer) {
  if (!answer.choice.empty()) print_notice(answer.choice);
  std::ranges::for_each(answer.notes, print_warning);
  std::ranges::for_each(describe_caveats(answer.caveats), print_warning);
}

}  // namespace corescope
