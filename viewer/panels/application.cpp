#include "viewer/panels/application.h"

#include "analysis/sources/output_guard.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "viewer/panels/commands.h"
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

void Application::open(const std::string& path) {
  status_.report([&] {
    if (is_fleet(path)) {
      await(start_opening_fleet(path, {}, wake_));
    } else {
      await(start_opening(path, {}, {}, wake_));
    }
    return std::string();
  });
}

void Application::show(std::unique_ptr<Document> document) {
  if (document->recording().origin().host.empty()) {
    preferences_.add_recent(document->recording().path());
    fleet_.reset();
  }
  screen_.emplace(std::move(document), desktop_, fleet_.has_value());
  status_.clear();
}

void Application::show(FleetOverview fleet) {
  if (!is_database_address(fleet.path)) preferences_.add_recent(fleet.path);
  if (fleet_ && fleet_->fleet().path == fleet.path) {
    fleet_->renew(std::move(fleet));
  } else {
    fleet_.emplace(std::move(fleet), desktop_);
  }
  screen_.reset();
  status_.clear();
}

void Application::take_finished_chores() {
  const auto show_opened = [this](auto& opening) {
    if (!opening || !opening->is_done()) return;
    status_.report([&] {
      show(std::exchange(opening, nullptr)->take());
      return std::string();
    });
  };
  show_opened(opening_);
  show_opened(opening_fleet_);
  if (saving_ && saving_->is_done())
    status_.report([this] { return std::exchange(saving_, nullptr)->take(); });
}

void Application::apply_shortcuts() {
  if (picker_ || opening_ || opening_fleet_ || saving_ || shows_help_) {
    if (desktop_.pressed(Shortcut::back_out) || (shows_help_ && desktop_.pressed(Shortcut::help))) {
      picker_.reset();
      opening_.reset();
      opening_fleet_.reset();
      saving_.reset();
      shows_help_ = false;
    }
    desktop_.swallow_shortcuts();
    return;
  }
  if (desktop_.pressed(Shortcut::back_out) && close_menus()) desktop_.swallow_shortcuts();
  if (screen_ && fleet_ && desktop_.pressed(Shortcut::fleet)) {
    screen_.reset();
    fleet_->come_back();
  }
  if ((screen_ || fleet_) && (desktop_.is_any_pressed() || ImGui::IsMouseClicked(ImGuiMouseButton_Left)))
    status_.clear();
  shows_help_ = desktop_.pressed(Shortcut::help);
  if (desktop_.pressed(Shortcut::theme)) {
    preferences_.set_light(theme().panel != kLightTheme.panel);
    use_theme(preferences_.is_light() ? kLightTheme : kDarkTheme);
  }
  const auto offer = [this](Shortcut shortcut, const char* title, const char* suggestion) {
    if (!desktop_.pressed(shortcut)) return;
    close_menus();
    picker_.emplace(title, suggestion,
                    shortcut == Shortcut::open ? preferences_.recent() : std::vector<std::string>());
    picking_for_ = shortcut;
  };
  offer(Shortcut::open, "Open", "");
  if (screen_ || fleet_) offer(Shortcut::save_png, "Save the window in", "corescope.png");
  if (!screen_) return;
  offer(Shortcut::save_report, "Save the report in", "incident.html");
  offer(Shortcut::save_svg, "Save the graph in",
        document()->options.tab == Tab::timeline ? "timeline.svg" : "flame.svg");
  offer(Shortcut::save_extract, "Save the extract in", "extract.cseg");
  for (const ExportChoice& choice : kExportChoices)
    offer(choice.shortcut, "Export the selection to", choice.file);
}

void Application::use_picked(const std::string& path) {
  if (picking_for_ == Shortcut::open) {
    open(path);
    return;
  }
  if (screen_) check_output(document()->recording(), path);
  if (picking_for_ == Shortcut::save_png) {
    picture_path_ = path;
    frames_to_picture_ = 1;
    return;
  }
  Document& shown = *document();
  if (picking_for_ == Shortcut::save_svg && shown.options.tab == Tab::timeline) {
    timeline_path_ = path;
    screen_->timeline().copy_next_drawing();
    desktop_.keep_drawing();
  } else if (picking_for_ == Shortcut::save_svg) {
    saving_ = start_saving_svg(shown, path, wake_);
  } else if (picking_for_ == Shortcut::save_extract) {
    saving_ = start_saving_extract(shown, path, wake_);
  } else if (picking_for_ == Shortcut::save_report) {
    saving_ = start_saving_report(shown, path, wake_);
  } else {
    saving_ = start_exporting(
        shown, std::ranges::find(kExportChoices, picking_for_, &ExportChoice::shortcut)->format, path, wake_);
  }
}

void Application::save_timeline() {
  const std::string path = std::exchange(timeline_path_, {});
  std::string svg = screen_->timeline().take_copy();
  if (svg.empty()) throw Error("the timeline is not in sight; show it, and save again");
  saving_ = start_writing(path, [svg = std::move(svg)] { return svg; }, wake_);
}

void Application::save_picture(Image picture) {
  saving_ = start_writing(
      std::exchange(picture_path_, {}), [picture = std::move(picture)] { return picture.png(); }, wake_);
}

void Application::draw_fleet(FleetScreen& fleet, Rect room, Rect line) {
  const std::string& path = fleet.fleet().path;
  if (const auto chosen = fleet.draw(room, line, status_.message()))
    await(start_opening(path, *chosen, host_options_, wake_));
  if (desktop_.pressed(Shortcut::latest)) await(start_opening_fleet(path, fleet.fleet().text, wake_));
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
  } else if (fleet_) {
    draw_fleet(*fleet_, room, line);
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
  } else if (opening_fleet_) {
    if (draw_chore("Reading", *opening_fleet_)) opening_fleet_.reset();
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
  if (!timeline_path_.empty()) {
    status_.report([this] {
      save_timeline();
      return std::string();
    });
  }
  draw_overlays();
}

}  // namespace corescope
