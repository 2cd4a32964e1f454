#include "viewer/panels/file_picker.h"

#include <filesystem>

#include "analysis/import/import.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "viewer/panels/controls.h"

namespace corescope {

FilePicker::FilePicker(std::string title, std::string suggestion, std::vector<std::string> recent)
    : title_(std::move(title)),
      is_saving_(!suggestion.empty()),
      recent_(std::move(recent)),
      typed_(std::move(suggestion)) {
  enter(".");
}

void FilePicker::enter(const std::string& folder) {
  std::error_code error;
  const std::string whole = std::filesystem::canonical(folder, error);
  remark_ = error ? error.message() : "";
  if (error) return;
  folder_ = whole;
  entries_ = folder_entries(folder_);
  if (folder_ != "/") entries_.insert(entries_.begin(), {"..", true});
  is_new_folder_ = true;
  frames_to_focus_ = 2;
}

void FilePicker::accept(const std::string& typed) {
  const std::string path = std::filesystem::path(folder_) / typed;
  std::error_code ignored;
  const bool exists = std::filesystem::exists(path, ignored);
  frames_to_focus_ = 2;
  if (std::filesystem::is_directory(path, ignored) &&
      (is_saving_ || (!typed.empty() && segments_in(path).empty()))) {
    enter(path);
    if (typed == typed_path(typed_)) typed_.clear();
  } else if (!is_saving_ && !exists) {
    remark_ = "There is no " + printable(path);
  } else if (is_saving_ && exists && std::exchange(doomed_, path) != path) {
    remark_ = "That file exists. Save again to replace it";
  } else {
    outcome_ = {true, path};
  }
}

void FilePicker::draw_entries(Rect rect) {
  std::optional<FolderEntry> clicked;
  draw_rows(
      "entries", rect, entries_.size(), em(1.5F),
      [&](size_t place, Rect row) {
        const FolderEntry& entry = entries_[place];
        row = row.grown(-em(0.35F), 0);
        if (!entry.is_folder)
          draw_text(row.take_right(em(5)), format_size(entry.size), theme().dim, Align::right);
        draw_text(row, printable(entry.name) + (entry.is_folder ? "/" : ""),
                  entry.is_folder ? theme().accent : theme().text);
        if (ImGui::IsItemClicked()) clicked = entry;
      },
      std::exchange(is_new_folder_, false) ? std::optional<size_t>(0) : std::nullopt);
  if (!clicked) return;
  if (clicked->name == "..") {
    enter(folder_ + "/..");
  } else {
    if (is_saving_ && !clicked->is_folder) typed_ = clicked->name;
    if (!is_saving_ || clicked->is_folder) accept(clicked->name);
  }
}

void FilePicker::draw_card_contents(Rect room) {
  Rect header = room.take_top(em(2));
  header.take_left(draw_text(header, title_, theme().text) + em(0.8F));
  draw_text(header, printable(folder_), theme().dim);
  Rect line = room.take_bottom(ImGui::GetFrameHeight());
  draw_text(room.take_bottom(em(1.8F)), remark_, theme().found);
  if (draw_button("Cancel", line.take_right(em(5)))) outcome_.is_over = true;
  line.take_right(em(0.4F));
  const char* const verb = is_saving_ ? "Save" : (typed_.empty() ? "Open this folder" : "Open");
  const bool clicked = draw_button(verb, line.take_right(em(8)), true);
  line.take_right(em(0.4F));
  frames_to_focus_ = std::max(0, frames_to_focus_ - 1);
  if (draw_field("##path", is_saving_ ? "A name or a path" : "Click a recording, or type a path", line,
                 typed_, frames_to_focus_ == 1) ||
      clicked)
    accept(typed_path(typed_));

  if (!recent_.empty()) {
    Rect recent = room.take_bottom(
        std::min(room.height() / 2, em(2) + (em(1.5F) * static_cast<float>(recent_.size()))));
    draw_text(recent.take_top(em(2)), "Recent", theme().dim);
    draw_rows("recent", recent, recent_.size(), em(1.5F), [&](size_t place, Rect row) {
      draw_text(row.grown(-em(0.35F), 0), printable(recent_[place]), theme().text);
      if (ImGui::IsItemClicked()) outcome_ = {true, recent_[place]};
    });
  }
  draw_entries(room);
}

FilePicker::Outcome FilePicker::draw() {
  if (draw_overlay("picker", em(46), em(34), [this](Rect room) { draw_card_contents(room); }))
    outcome_.is_over = true;
  return outcome_;
}

}  // namespace corescope
