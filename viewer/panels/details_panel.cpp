#include "viewer/panels/details_panel.h"

#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include <numeric>

#include "analysis/recording/labels.h"
#include "answers/words/cause_words.h"
#include "answers/words/caveat_words.h"
#include "answers/words/wait_words.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "viewer/model/flame_layout.h"
#include "viewer/panels/controls.h"
#include "viewer/panels/flame_view.h"
#include "viewer/panels/threads_view.h"

namespace corescope {
namespace {

float line_height() { return em(1.45F); }

void draw_section_title(Rect& room, std::string_view title, std::string_view column = {}) {
  room.take_top(em(0.6F));
  fill(room.take_top(1), theme().line);
  const Rect line = room.take_top(em(2));
  draw_text(line, title, theme().text);
  draw_text(line, column, theme().dim, Align::right);
}

/// A name with its share as a bar behind it. It is the latest mouse area afterwards.
void draw_share_row(Rect& room, std::string_view name, double percent, Colour colour) {
  const Rect line = room.take_top(line_height());
  ImGui::PushID(static_cast<int>(line.top + ImGui::GetScrollY()));
  mouse_area("row", line);
  ImGui::PopID();
  if (ImGui::IsItemHovered()) fill(line.grown(0, -1), theme().line, 2);
  draw_text(draw_share(line, percent, colour), name, theme().text);
}

void draw_cause(Rect& room, const Document& document) {
  const auto answer = document.explanation();
  if (!document.recording().has_times() || (answer && !answer->error.empty())) return;
  draw_section_title(room, "Cause", answer ? "" : "seeking…");
  if (!answer) return;
  const std::optional<Cause>& cause = answer->result.cause;
  const float top = room.top;
  draw_paragraph(room, cause_sentence(answer->result, shell_wording()), cause ? theme().text : theme().dim);
  mouse_area("cause", {room.left, top, room.right, room.top});
  if (!cause || !ImGui::IsItemHovered()) return;
  std::vector<std::string> lines = cause_evidence(*cause);
  lines.push_back(next_step_text(answer->result.next, *answer->request.recording, shell_wording()));
  show_tooltip(cause_stack_text(cause->spike, 5), fmt::to_string(fmt::join(lines, "\n")));
}

/// What was found, in full, and the other checks in a line each.
void draw_findings(Rect& room, const Document& document) {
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
    const float top = room.top;
    draw_text(room.take_top(line_height()), finding.label() == "usual" ? name + ", as at other times" : name,
              finding.is_background ? theme().dim : theme().found);
    draw_paragraph(room, summary, finding.is_background ? theme().dim : theme().text);
    mouse_area(name.c_str(), {room.left, top, room.right, room.top});
    if (ImGui::IsItemHovered() && !finding.next.empty())
      show_tooltip("What to look at next",
                   next_step_text(finding.next, *answer->request.recording, shell_wording()));
  }
  for (const Verdict verdict : {Verdict::clear, Verdict::unknown}) {
    const std::vector<std::string>& summaries = others[index_of(verdict)];
    if (summaries.empty()) continue;
    const std::string text =
        fmt::format("{} {}", counted(summaries.size(), "check"), kVerdictNames[index_of(verdict)]);
    const Rect line = room.take_top(line_height());
    mouse_area(text.c_str(), line);
    draw_text(line, text, ImGui::IsItemHovered() ? theme().text : theme().dim);
    if (ImGui::IsItemHovered()) show_tooltip(text, fmt::to_string(fmt::join(summaries, "\n")));
  }
  for (const std::string& note : shell_wording().of_each(answer->result.notes)) {
    if (answer->result.query != answer->request.query) draw_paragraph(room, note, theme().dim);
  }
}

/// The most unusual ones, each with its chain.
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

void draw_kinds(Rect& room, const Profile& profile) {
  const uint64_t ticks = std::accumulate(profile.all_by_kind.begin(), profile.all_by_kind.end(), uint64_t{0});
  if (ticks == 0) return;
  const std::array<Colour, kSampleKinds> colours = {rgb(0xf3ac5c), rgb(0x85b9ec), rgb(0xc79bf2),
                                                    rgb(0x84d1a7), theme().dim};
  draw_section_title(room, "Kinds", "of " + counted(ticks, "sample"));
  for (size_t kind = 0; kind < kSampleKinds; ++kind) {
    if (profile.all_by_kind[kind] == 0) continue;
    draw_share_row(room, kSampleKindNames[kind], percent_of(profile.all_by_kind[kind], ticks), colours[kind]);
  }
}

void draw_threads(Rect& room, const Profile& profile, Query& filter) {
  constexpr size_t kListed = 5;
  if (profile.threads.empty()) return;
  draw_section_title(
      room, "Threads",
      profile.threads.size() > kListed ? fmt::format("{} of {}", kListed, profile.threads.size()) : "");
  for (const ThreadShare& thread :
       std::span(profile.threads).first(std::min(kListed, profile.threads.size()))) {
    draw_share_row(room, thread_title(thread), percent_of(thread.value.weight, profile.tree.total().weight),
                   theme().dim);
    if (ImGui::IsItemClicked()) toggle_thread_filter(filter, thread);
    if (!ImGui::IsItemHovered()) continue;
    show_tooltip(
        thread.name,
        fmt::format("{}{}\n{}Click to show only this thread",
                    thread.tid < 0 ? "" : fmt::format("Thread {} of process {}: ", thread.tid, thread.pid),
                    profile.tree.describe(thread.value),
                    thread.cgroup.empty() ? "" : "In " + cgroup_label(thread.cgroup) + "\n"));
  }
}

/// Those of the functions that the search finds, or of all.
void draw_lines(Rect& room, const Profile& profile, const std::string& pattern) {
  constexpr size_t kListed = 6;
  if (profile.lines.empty()) return;
  const RE2 search(pattern, search_options(pattern));
  draw_section_title(room, "Hottest lines", pattern.empty() ? "self" : "of the search");
  size_t listed = 0;
  for (const LineShare& line : profile.lines) {
    if (listed == kListed) break;
    if (!RE2::PartialMatch(line.function, search)) continue;
    ++listed;
    draw_share_row(room, describe_line(line) + "  " + line.function,
                   percent_of(line.value.weight, profile.tree.total().weight), theme().accent);
    if (ImGui::IsItemHovered())
      show_tooltip(line.function,
                   fmt::format("{}:{}\n{}", line.file, line.line, profile.tree.describe(line.value)));
  }
}

void draw_functions(Rect& room, const Profile& profile, std::string& pattern) {
  const FlameTree& tree = profile.tree;
  constexpr size_t kListed = 10;
  if (profile.functions.empty()) return;
  draw_section_title(room, "Hottest functions", "self");
  for (const FunctionShare& function :
       std::span(profile.functions).first(std::min(kListed, profile.functions.size()))) {
    if (function.self.samples == 0) break;
    const FlameName& name = tree.names[function.name];
    draw_share_row(room, name.text, percent_of(function.self.weight, tree.total().weight),
                   flame_colour(name));
    if (ImGui::IsItemClicked()) {
      const std::string exactly = exact_pattern(name.text);
      pattern = pattern == exactly ? "" : exactly;
    }
    if (!ImGui::IsItemHovered()) continue;
    show_tooltip(name.text,
                 fmt::format("In itself: {}\nWith its callees: {}\n{}{}Click to see when and where it ran",
                             tree.describe(function.self), tree.describe(function.total), name.module,
                             name.module.empty() ? "" : "\n"));
  }
}

void draw_details(Document& document, Rect& room) {
  if (const auto& selection = document.selection(); selection && document.recording().has_times()) {
    const WallInterval span = selection->span;
    draw_text(room.take_top(line_height()),
              fmt::format("{}, for {}", selection->cpus.empty() ? "All CPUs" : describe_cpus(selection->cpus),
                          format_duration(span.length())),
              theme().accent);
    draw_text(room.take_top(line_height()), "from " + document.style().full(span.start), theme().dim);
  }
  const Profile& profile = document.profile()->result;
  for (const std::string& sentence : describe_caveats(profile.caveats, "it"))
    draw_paragraph(room, sentence, theme().lost);
  for (const std::string& sentence : describe_shortening(profile.tree))
    draw_paragraph(room, sentence, theme().dim);
  if (profile.truncated != 0)
    draw_paragraph(room, counted(profile.truncated, "stack") + " cut short: see [truncated]", theme().dim);
  draw_cause(room, document);
  if (document.filter.wants_waits()) {
    draw_waits(room, document);
  } else {
    draw_findings(room, document);
  }
  draw_kinds(room, profile);
  draw_threads(room, profile, document.filter);
  draw_lines(room, profile, document.options.pattern);
  draw_functions(room, profile, document.options.pattern);
}

}  // namespace

void draw_details_panel(Document& document, Desktop& desktop, Rect rect) {
  Rect room = draw_card(rect);
  Rect header = room.take_top(em(2));
  draw_text(header, "Selection", theme().text);
  if (!document.selection() || !document.profile() || room.height() < 1) return;
  if (header.width() > em(12) &&
      draw_button("Copy command", header.take_right(em(7.8F)).grown(0, -em(0.25F))))
    desktop.trigger(Shortcut::copy_view_command);
  if (ImGui::IsItemHovered()) show_tooltip("Copy the command line that opens this view (Ctrl+L)");
  ImGui::SetCursorScreenPos(room.min());
  if (ImGui::BeginChild("details", {room.width() + em(0.6F), room.height()})) {
    room.top -= ImGui::GetScrollY();
    draw_details(document, room);
    mouse_area("end", room.take_top(1));
  }
  ImGui::EndChild();
}

}  // namespace corescope
