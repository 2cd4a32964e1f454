#include "viewer/panels/findings_section.h"

#include <absl/strings/str_replace.h>

#include "answers/words/cause_words.h"
#include "answers/words/wait_words.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "viewer/panels/controls.h"

namespace corescope {
namespace {

/// The advice, and buttons that follow it here or copy its command.
void draw_next_step(Rect& room, Document& document, const NextStep& next) {
  if (!next.advice.empty()) draw_paragraph(room, shell_wording().of(next.advice) + ".", theme().dim);
  if (!next.look) return;
  const std::string call = shell_wording().call_for(*next.look, document.recording());
  Rect line = room.take_top(em(1.8F));
  constexpr std::array kLabels = {"Show the stacks", "Show the change", "Show who ran", "", "",
                                  "Show the waits"};
  if (const std::optional<Tab> tab = tab_for(next.look->view)) {
    if (take_button(line, kLabels[index_of(next.look->view)])) document.follow(*next.look, *tab);
    if (ImGui::IsItemHovered()) show_tooltip(fmt::format("It {}", next.look->purpose));
  }
  if (take_button(line, "Copy its command")) ImGui::SetClipboardText(call.substr(1, call.size() - 2).c_str());
  if (ImGui::IsItemHovered()) show_tooltip(call, fmt::format("It {}", next.look->purpose));
}

}  // namespace

void draw_cause(Rect& room, Document& document) {
  const auto answer = document.explanation();
  if (!document.recording().has_times() || (answer && !answer->error.empty())) return;
  draw_section_title(room, "Cause", answer ? "" : "seeking…");
  if (!answer) return;
  const std::optional<Cause>& cause = answer->result.cause;
  const float top = room.top;
  draw_paragraph(room, cause_sentence(answer->result, shell_wording()), cause ? theme().text : theme().dim);
  mouse_area("cause", {room.left, top, room.right, room.top});
  if (!cause) return;
  if (ImGui::IsItemHovered())
    show_tooltip(cause_stack_text(cause->spike, 5), fmt::to_string(fmt::join(cause_evidence(*cause), "\n")));
  draw_next_step(room, document, {.look = answer->result.next.look});
}

void draw_findings(Rect& room, Document& document) {
  if (!document.recording().has_times()) return;
  const auto answer = document.explanation();
  draw_section_title(room, "Findings", answer ? "" : "checking…");
  if (!answer) return;
  if (!answer->error.empty()) draw_paragraph(room, printable(answer->error), theme().dim);
  std::array<std::vector<std::string>, kVerdictNames.size()> others;
  for (const Finding& finding : answer->result.findings) {
    const std::string name = absl::StrReplaceAll(std::string(finding.check), {{"_", " "}});
    const std::string summary = summary_text(finding, shell_wording());
    others[index_of(finding.verdict)].push_back(fmt::format("{}: {}", name, summary));
    if (finding.verdict != Verdict::found) continue;
    draw_text(room.take_top(em(1.45F)), finding.label() == "usual" ? name + ", as at other times" : name,
              finding.is_background ? theme().dim : theme().found);
    draw_paragraph(room, summary, finding.is_background ? theme().dim : theme().text);
    ImGui::PushID(name.c_str());
    draw_next_step(room, document, finding.next);
    ImGui::PopID();
  }
  for (const Verdict verdict : {Verdict::clear, Verdict::unknown}) {
    const std::vector<std::string>& summaries = others[index_of(verdict)];
    if (summaries.empty()) continue;
    const std::string text =
        fmt::format("{} {}", counted(summaries.size(), "check"), kVerdictNames[index_of(verdict)]);
    const Rect line = room.take_top(em(1.45F));
    mouse_area(text.c_str(), line);
    draw_text(line, text, ImGui::IsItemHovered() ? theme().text : theme().dim);
    if (ImGui::IsItemHovered()) show_tooltip(text, fmt::to_string(fmt::join(summaries, "\n")));
  }
  for (const std::string& note : shell_wording().of_each(answer->result.notes)) {
    if (answer->result.query != answer->request.query) draw_paragraph(room, note, theme().dim);
  }
}

void draw_waits(Rect& room, const Document& document) {
  constexpr size_t kFrames = 1;
  const auto answer = document.stuck_threads();
  draw_section_title(room, "Most unusual waits", answer ? "" : "reading…");
  if (!answer) return;
  if (!answer->error.empty()) draw_paragraph(room, printable(answer->error), theme().dim);
  for (const ListedWait& wait : answer->result.waits) {
    draw_paragraph(room, fmt::format("{}: {}", format_duration(wait.span.length()), describe_wait(wait)),
                   wait.verdict == WaitVerdict::unusual ? theme().found : theme().text);
    for (const std::string& line : describe_chain(wait, kFrames)) draw_paragraph(room, line, theme().dim);
    room.take_top(em(0.4F));
  }
}

}  // namespace corescope
