#include "viewer/panels/welcome_screen.h"

#include "formats/text/printable.h"
#include "viewer/panels/controls.h"
#include "viewer/panels/imgui_setup.h"

namespace corescope {
namespace {

void draw_step(Rect& room, const char* number, std::string_view text, const char* command) {
  Rect step = room;
  draw_text(step.take_left(em(1.6F)).take_top(em(1)), number, theme().accent);
  draw_paragraph(step, text, theme().text);
  if (command != nullptr) {
    Rect line = step.take_top(em(2));
    fill(line, theme().panel, em(0.25F));
    ImGui::PushID(number);
    if (draw_button("Copy", line.take_right(em(4)).grown(-em(0.25F), -em(0.25F))))
      ImGui::SetClipboardText(command);
    ImGui::PopID();
    draw_text(line.grown(-em(0.6F), 0), command, theme().dim);
  }
  room.top = step.top + em(0.8F);
}

}  // namespace

std::string draw_welcome_screen(Desktop& desktop, Rect room, std::span<const std::string> recent,
                                const std::string& failure) {
  room = room.grown(-std::round(std::max(em(1), (room.width() - em(38)) / 2)), 0);
  room.take_top(std::round(std::max(em(1), (room.height() - em(30)) / 3)));
  draw_title(room.take_top(em(2.3F)).min(), "corescope");
  draw_paragraph(room, "See what one core did in one second.", theme().dim);
  room.take_top(em(1.2F));
  draw_step(room, "1", "Record on the host, for as long as you like.", "sudo corescope record -o rec");
  draw_step(room, "2",
            "Open that folder here, or drop it on this window. Files from perf record, perf script and "
            "mpstat open too, and so do folded stacks.",
            nullptr);
  draw_step(room, "3",
            "Click a bright cell for its flame graph, or press N for the next spike. ? lists all keys.",
            nullptr);
  room.take_top(em(0.4F));
  if (draw_button("Open a recording…", room.take_top(em(2.2F)).take_left(em(11)), true))
    desktop.trigger(Shortcut::open);
  room.take_top(em(1));
  if (!failure.empty()) draw_paragraph(room, failure, theme().found);
  if (!recent.empty()) draw_text(room.take_top(em(2)), "Recent", theme().dim);
  std::string chosen;
  draw_rows("recent", room, recent.size(), em(1.6F), [&](size_t place, Rect row) {
    draw_text(row.grown(-em(0.35F), 0), printable(recent[place]), theme().accent);
    if (ImGui::IsItemClicked()) chosen = recent[place];
  });
  return chosen;
}

}  // namespace corescope
