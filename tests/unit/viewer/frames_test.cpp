// Draws the whole window with no backend.

#include <catch2/catch.hpp>
#include <imgui.h>

#include <set>
#include <thread>

#include "tests/support/scratch.h"
#include "tests/support/staged_recording.h"
#include "viewer/panels/imgui_setup.h"
#include "viewer/panels/main_screen.h"

namespace corescope {
namespace {

class ScreenlessWindow final : public Desktop {
 public:
  explicit ScreenlessWindow(const StagedSegment& segment, ImVec2 size = {1500, 940})
      : document(folder_.write("a.cseg", segment.bytes()), {.utc = true}, [] {}) {
    ImGui::GetIO().DisplaySize = size;
    ImGui::GetIO().BackendFlags |= ImGuiBackendFlags_RendererHasVtxOffset;
    settle();
  }

  void* upload(void* /*texture*/, const Image& /*image*/) override { return &++uploads; }
  bool pressed(Shortcut shortcut) const override { return keys_.contains(shortcut); }
  void set_title(const std::string& text) override { title = text; }

  void frame() {
    ImGui::NewFrame();
    screen_.draw();
    ImGui::Render();
    keys_.clear();
  }

  void settle() {
    for (int calm = 0; calm < 3; calm = document.is_settled() ? calm + 1 : 0) {
      frame();
      std::this_thread::yield();
    }
  }

  void press(Shortcut shortcut) {
    keys_ = {shortcut};
    settle();
  }

  void drag(ImVec2 from, ImVec2 to) {
    for (const auto& [place, down] : {std::pair{from, false}, {from, true}, {to, true}, {to, false}}) {
      ImGui::GetIO().MousePos = place;
      ImGui::GetIO().MouseDown[0] = down;
      frame();
    }
    settle();
  }

 private:
  Scratch folder_;
  ImGuiSetup imgui_{1};
  std::set<Shortcut> keys_;

 public:
  Document document;
  std::string title;
  int uploads = 0;

 private:
  MainScreen screen_{document, *this};
};

/// Where a time of `staged_incident` lies in a CPU's lane.
ImVec2 in_lane(int cpu, float second) {
  return {82 + (second / 20 * 1093), 114 + (26.0F * static_cast<float>(cpu))};
}

TEST_CASE("the window opens on the largest spike, and follows clicks, drags and keys") {
  ScreenlessWindow window(staged_incident());
  CHECK_THAT(window.title,
             Catch::Contains("CPU 1, 2026-12-25 14:03:12.800 to 14:03:14.200 UTC, 140 busy samples"));
  window.drag(in_lane(2, 7.5F), in_lane(2, 7.5F));
  CHECK_THAT(window.title,
             Catch::Contains("CPU 2, 2026-12-25 14:03:07.300 to 14:03:07.700 UTC, 40 busy samples"));
  window.press(Shortcut::layer_kernel);
  CHECK_THAT(window.title, Catch::Contains(" 0 kernel samples"));
  window.press(Shortcut::layer_user);
  window.drag(in_lane(3, 9), in_lane(2, 7));
  CHECK_THAT(window.title, Catch::Contains("CPUs 2-3") && Catch::Contains(" 40 user samples"));
  window.press(Shortcut::zoom_to_selection);
  CHECK(window.document.view.length() < 5s);
  window.press(Shortcut::whole_recording);
  CHECK(window.document.view.length() == 20s);

  const int uploads = window.uploads;
  window.settle();
  CHECK(window.uploads == uploads);
}

TEST_CASE("the window draws any recording at any size, with the pointer anywhere") {
  const size_t cpus = GENERATE(1U, 512U);
  StagedSegment segment(cpus, GENERATE(as<Nanos>(), 10ms, 1500ms));
  segment.header.facts["hostname"] = "%s%n##\x1b";
  segment.activity = [](size_t cpu, Nanos time) {
    return Activity{
        fmt::format("%s%n\xff;##{};{}%n", cpu % 7, std::string(static_cast<size_t>(time / 100ms) * 300, 'x')),
        SampleKind::user, 1};
  };
  const ImVec2 size = GENERATE(ImVec2{640, 480}, ImVec2{3840, 2160});
  ScreenlessWindow window(segment, size);
  for (int place = 0; place < 400; ++place) {
    const auto [row, column] = std::div(place, 20);
    ImGui::GetIO().MousePos = {size.x * static_cast<float>(column) / 19.5F,
                               size.y * static_cast<float>(row) / 19.5F};
    window.frame();
  }
  CHECK(window.document.profile()->result.tree.total().samples > 0);
  CHECK(ImGui::GetDrawData()->TotalVtxCount > 1000);
}

}  // namespace
}  // namespace corescope
