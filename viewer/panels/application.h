#pragma once

#include "viewer/model/preferences.h"
#include "viewer/panels/file_picker.h"
#include "viewer/panels/fleet_screen.h"
#include "viewer/panels/main_screen.h"

namespace corescope {

/// All that the window shows: a recording, a fleet or the welcome, and above it whatever opens and saves
/// files.
class Application {
 public:
  /// `wake` is called on other threads when there is something new to show.
  Application(Desktop& desktop, Preferences preferences, std::function<void()> wake);

  /// What is shown stays until the new one is open.
  void open(const std::string& path);
  void await(std::unique_ptr<Opening> opening) { opening_ = std::move(opening); }
  void await(std::unique_ptr<FleetOpening> opening) { opening_fleet_ = std::move(opening); }
  void show(std::unique_ptr<Document> document);
  void show(FleetOverview fleet);
  /// How the hosts of a fleet are to be looked at.
  void set_host_options(ViewOptions options) { host_options_ = std::move(options); }

  /// Between ImGui's NewFrame and Render.
  void draw();
  /// The frame that was just drawn is to be handed to `save_picture`.
  bool wants_picture() const { return !picture_path_.empty() && frames_to_picture_ == 0; }
  void save_picture(Image picture);

  /// Null before the first is open.
  Document* document() { return screen_ ? &screen_->document() : nullptr; }
  const std::string& message() const { return status_.message(); }
  bool is_settled() {
    return !opening_ && !opening_fleet_ && !saving_ && picture_path_.empty() && timeline_path_.empty() &&
           (!screen_ || document()->is_settled());
  }

 private:
  void apply_shortcuts();
  void take_finished_chores();
  void draw_window();
  void draw_fleet(FleetScreen& fleet, Rect room, Rect line);
  void draw_overlays();
  void use_picked(const std::string& path);
  void save_timeline();

  Desktop& desktop_;
  Preferences preferences_;
  std::function<void()> wake_;
  StatusLine status_;
  std::optional<MainScreen> screen_;
  std::optional<FleetScreen> fleet_;  ///< It stays while one of its hosts is shown.
  ViewOptions host_options_;
  std::optional<FilePicker> picker_;
  Shortcut picking_for_ = Shortcut::open;
  bool shows_help_ = false;
  std::string picture_path_;
  /// Where the timeline goes once the next frame has drawn it.
  std::string timeline_path_;
  int frames_to_picture_ = 0;
  std::unique_ptr<Opening> opening_;
  std::unique_ptr<FleetOpening> opening_fleet_;
  std::unique_ptr<Saving> saving_;
};

}  // namespace corescope
