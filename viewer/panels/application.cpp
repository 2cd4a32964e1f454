#include "viewer/panels/application.h"

#include "analysis/sources/output_guard.h"
#include "formats/bytes/output_file.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "viewer/panels/controls.h"
#include "viewer/panels/help_overlay.h"
#include "viewer/panels/imgui_setup.h"
#include "viewer/panels/welcome_screen.h"

namespace corescope {
namespace {

/// True if the user gives it up.
template <class Result>
bool draw_chore(std::string_view verb, const Chore<Result>& chore) {
  bool is_cancelled = false;
  draw_overlay("chore", em(34), em(7.6F), [&](Rect room) {
    const auto [done, total] = chore.progress();
    draw_text(room.take_top(em(2)), fmt::format("{} {}", verb, printable(chore.subject())), theme().text);
    draw_progress(room.take_top(em(1.4F)).grown(0, -em(0.45F)), percent_of(done, total) / 100);
    Rect line = room.take_bottom(em(1.8F));
    is_cancelled = draw_button("Cancel", line.take_right(em(5)));
    if (done != 0)
      draw_text(line, total == 0 ? format_size(done) : fmt::format("{:.0f}%", percent_of(done, total)),
                theme().dim);
  });
  return is_cancelled;
}

}  // namespace

Application::Application(Desktop& desktop, Preferences preferences, std::function<void()> wake)
    : desktop_(desktop), preferences_(std::move(preferences)), wake_(std::move(wake)) {
  use_theme(preferences_.is_light() ? kLightTheme : kDarkTheme);
}

void Application::show(std::unique_ptr<Document> document) {
  preferences_.add_recent(document->recording().path());
  screen_.emplace(std::move(document), desktop_);
  status_.clear();
}

void Application::take_finished_chores() {
  if (opening_ && opening_->is_done()) {
    status_.report([this] {
      show(std::exchange(opening_, nullptr)->take());
      return std::string();
    });
  }
  if (saving_ && saving_->is_done())
    status_.report([this] { return std::exchange(saving_, nullptr)->take(); });
}

void Application::apply_shortcuts() {
  if (picker_ || opening_ || saving_ || shows_help_) {
    if (desktop_.pressed(Shortcut::back_out) || (shows_help_ && desktop_.pressed(Shortcut::help))) {
      picker_.reset();
      opening_.reset();
      saving_.reset();
      shows_help_ = false;
    }
    desktop_.swallow_shortcuts();
    return;
  }
  if (screen_ && (desktop_.is_any_pressed() || ImGui::IsMouseClicked(ImGuiMouseButton_Left))) status_.clear();
  shows_help_ = desktop_.pressed(Shortcut::help);
  if (desktop_.pressed(Shortcut::theme)) {
    preferences_.set_light(theme().panel != kLightTheme.panel);
    use_theme(preferences_.is_light() ? kLightTheme : kDarkTheme);
  }
  for (const auto& [shortcut, title, suggestion] :
       {std::tuple{Shortcut::open, "Open", ""},
        {Shortcut::save_svg, "Save the graph in", "flame.svg"},
        {Shortcut::save_png, "Save the window in", "corescope.png"},
        {Shortcut::save_extract, "Save the selection in", "extract.cseg"}}) {
    if (!desktop_.pressed(shortcut) || (!screen_ && shortcut != Shortcut::open)) continue;
    picker_.emplace(title, suggestion,
                    shortcut == Shortcut::open ? preferences_.recent() : std::vector<std::string>());
    picking_for_ = shortcut;
  }
}

void Application::use_picked(const std::string& path) {
  if (picking_for_ == Shortcut::open) open(path);
  if (picking_for_ == Shortcut::save_svg) saving_ = start_saving_svg(*document(), path, wake_);
  if (picking_for_ == Shortcut::save_extract) saving_ = start_saving_extract(*document(), path, wake_);
  if (picking_for_ != Shortcut::save_png) return;
  check_output(document()->recording(), path);
  picture_path_ = path;
  frames_to_picture_ = 1;
}

void Application::save_picture(Image picture) {
  const std::string path = std::exchange(picture_path_, {});
  saving_ = std::make_unique<Saving>(
      path,
      [path, picture = std::move(picture)](const ChoreReport& /*report*/) {
        write_file(path, picture.png());
        return "Saved " + path;
      },
      wake_);
}

void Application::draw_window() {
  const ImVec2 size = ImGui::GetIO().DisplaySize;
  ImGui::SetNextWindowPos({0, 0});
  ImGui::SetNextWindowSize(size);
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, {0, 0});
  ImGui::PushStyleVar(ImGuiStyleVar_WindowRounding, 0);

  ImGui::Begin("corescope", nullptr,
               ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoMove | ImGuiWindowFlags_NoScrollWithMouse |
                   ImGuiWindowFlags_NoBringToFrontOnFocus);
  ImGui::PopStyleVar(2);
  Rect room = Rect{0, 0, size.x, size.y}.grown(-em(0.45F), 0);
  const Rect line = room.take_bottom(em(1.8F)).grown(-em(0.7F), 0);
  if (screen_) {
    screen_->draw(room, status_);
    status_.draw(*document(), line);
  } else if (const std::string path =
                 draw_welcome_screen(desktop_, room, preferences_.recent(), status_.message());
             !path.empty()) {
    open(path);
  }
  ImGui::End();
}

void Application::draw_overlays() {
  if (opening_) {
    if (draw_chore("Opening", *opening_)) opening_.reset();
  } else if (saving_) {
    if (draw_chore("Saving", *saving_)) saving_.reset();
  } else if (picker_) {
    const FilePicker::Outcome outcome = picker_->draw();
    if (outcome.is_over) picker_.reset();
    if (outcome.path.empty()) return;
    status_.report([&] {
      use_picked(outcome.path);
      return std::string();
    });
  } else if (shows_help_) {
    shows_help_ = !draw_help_overlay();
  }
}

void Application::draw() {
  frames_to_picture_ = std::max(0, frames_to_picture_ - 1);
  take_finished_chores();
  apply_shortcuts();
  draw_window();
  draw_overlays();
}

}  // namespace corescope
