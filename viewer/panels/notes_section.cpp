#include "viewer/panels/notes_section.h"

#include "formats/text/quantities.h"
#include "formats/text/scanning.h"
#include "viewer/panels/controls.h"

namespace corescope {

void NotesSection::draw_field(Rect& room, Document& document, StatusLine& status) {
  if (!is_writing_) return;
  Rect line = room.take_top(ImGui::GetFrameHeight());
  room.take_top(em(0.3F));
  const bool is_clicked = draw_button("Keep", line.take_right(em(3.2F)), true);
  line.take_right(em(0.3F));
  if (!corescope::draw_field("##note", "A note on this selection", line, typed_,
                             std::exchange(takes_focus_, false)) &&
      !is_clicked)
    return;
  status.report([&] {
    const bool is_empty = trimmed(typed_).empty();
    if (!is_empty) document.add_note(typed_);
    typed_.clear();
    is_writing_ = false;
    return std::string(is_empty ? "" : "The note is kept beside the recording");
  });
}

void NotesSection::draw_list(Rect& room, Document& document, StatusLine& status, bool of_selection) {
  std::vector<UserNote> notes = document.notes();
  const WallInterval selected = document.question().query.span;
  std::erase_if(notes, [&](const UserNote& note) { return note.span.overlaps(selected) != of_selection; });
  if (notes.empty()) return;
  draw_section_title(room, of_selection ? "Notes" : "Notes on other times");
  for (const UserNote& note : notes) {
    ImGui::PushID(static_cast<int>((2 * (&note - notes.data())) + (of_selection ? 1 : 0)));
    Rect line = room.take_top(em(1.45F));
    if (draw_icon_button(Icon::close, line.take_right(em(1.4F)).grown(0, -1), "Remove the note"))
      status.report([&] {
        document.remove_note(note);
        return "Removed the note: " + note.text;
      });
    draw_text(line,
              fmt::format("{}, {}, {}", document.style().time_of_day(note.span.start, 1),
                          format_duration(note.span.length()),
                          note.tids.empty() ? describe_cpus(note.cpus) : counted(note.tids.size(), "thread")),
              theme().accent);
    draw_paragraph(room, note.text, theme().text);
    mouse_area("note", {line.left, line.top, line.right, room.top});
    if (ImGui::IsItemHovered()) show_tooltip("Click to select what it is about");
    if (ImGui::IsItemClicked()) document.go_to_note(note);
    ImGui::PopID();
  }
}

}  // namespace corescope
