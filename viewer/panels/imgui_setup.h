#pragma once
#include <imgui.h>

#include "viewer/panels/theme.h"

// Dear ImGui's calls for fonts and keys change between 1.87 and 1.92. They stand only here and in
// viewer/platform/window.cpp.

namespace corescope {

/// Creates Dear ImGui's context, with our font and colours, and destroys it.
class ImGuiSetup {
 public:
  /// `scale` is 1 on a screen of 96 dpi.
  explicit ImGuiSetup(float scale);
  ImGuiSetup(const ImGuiSetup&) = delete;
  ~ImGuiSetup();
};

/// For our own drawing and for Dear ImGui's.
void use_theme(const Theme& chosen);
bool is_enter_down();
/// For the few large titles.
void draw_title(ImVec2 corner, const char* text);

}  // namespace corescope
