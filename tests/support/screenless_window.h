#pragma once

#include <imgui.h>
#include <imgui_internal.h>

#include <thread>

#include "viewer/panels/application.h"
#include "viewer/panels/imgui_setup.h"

namespace corescope {

/// The whole window, drawn with no backend.
class ScreenlessWindow final : public Desktop {
 public:
  explicit ScreenlessWindow(ImVec2 size = {1500, 940}, float scale = 1) : imgui_(scale) {
    ImGui::GetIO().DisplaySize = size;
    ImGui::GetIO().BackendFlags |= ImGuiBackendFlags_RendererHasVtxOffset;
  }

  void* upload(size_t picture, const Image& image) override {
    if (keeps_pictures) pictures.insert_or_assign(picture, image);
    return &++uploads;
  }
  void set_title(const std::string& text) override { title = text; }
  void keep_drawing() override {}

  static bool has_menu() { return !ImGui::GetCurrentContext()->OpenPopupStack.empty(); }
  Document& document() { return *application.document(); }

  void open(const std::string& path, const SelectionText& text = {.utc = true},
            const ViewOptions& options = {}) {
    application.await(start_opening(path, text, options, [this] { woken = true; }));
    settle();
  }

  void frame() {
    start_frame();
    ImGui::NewFrame();
    application.draw();
    ImGui::Render();
    if (application.wants_picture()) application.save_picture(Image(4, 4, {}));
  }

  void settle() {
    for (int calm = 0; calm < 3; calm = application.is_settled() ? calm + 1 : 0) {
      frame();
      std::this_thread::sleep_for(200us);
    }
  }

  void press(Shortcut shortcut) {
    trigger(shortcut);
    settle();
  }

  /// With no waiting for what it selects.
  void move_mouse(ImVec2 from, ImVec2 to, size_t button = 0) {
    for (const auto& [place, down] : {std::pair{from, false}, {from, true}, {to, true}, {to, false}}) {
      ImGui::GetIO().MousePos = place;
      ImGui::GetIO().MouseDown[button] = down;
      frame();
    }
  }

  void drag(ImVec2 from, ImVec2 to, size_t button = 0) {
    move_mouse(from, to, button);
    settle();
  }
  void click(ImVec2 place, size_t button = 0) { drag(place, place, button); }

 private:
  ImGuiSetup imgui_;

 public:
  std::string title;
  int uploads = 0;
  std::atomic<bool> woken = false;
  bool keeps_pictures = false;
  std::map<size_t, Image> pictures;
  Application application{*this, Preferences(), [] {}};
};

}  // namespace corescope
