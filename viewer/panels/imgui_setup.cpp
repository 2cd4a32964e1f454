#include "viewer/panels/imgui_setup.h"

#include <array>

#include "formats/picture/embedded.h"
#include "viewer/panels/drawing.h"

namespace corescope {
namespace {

void load_font(float scale) {
  // Latin, Greek, Cyrillic, and punctuation such as the ellipsis.
  static constexpr std::array<ImWchar, 7> kRanges = {0x20, 0x24f, 0x370, 0x52f, 0x2010, 0x2030, 0};
  ImFontConfig config;
  config.FontDataOwnedByAtlas = false;
  config.OversampleH = 3;
  config.RasterizerMultiply = 1.15F;
  ImFontAtlas& atlas = *ImGui::GetIO().Fonts;
  // ImGui takes the bytes as mutable, and only reads them.
  atlas.AddFontFromMemoryTTF(const_cast<char*>(embedded_font().data()),
                             static_cast<int>(embedded_font().size()), std::round(15 * scale), &config,
                             kRanges.data());
  atlas.Build();
}

void apply_theme(float scale) {
  ImGuiStyle& style = ImGui::GetStyle();
  style.WindowBorderSize = 0;
  style.WindowPadding = {10, 7};
  style.WindowRounding = 4;
  style.FramePadding = {9, 6};
  style.FrameRounding = 4;
  style.ItemSpacing = {0, 3};
  style.ScrollbarSize = 8;
  style.ScaleAllSizes(scale);
  const auto set = [&style](ImGuiCol part, Colour colour) {
    style.Colors[part] = ImGui::ColorConvertU32ToFloat4(packed(colour));
  };
  set(ImGuiCol_WindowBg, kBackground);
  set(ImGuiCol_PopupBg, mix(kPanel, kLine, 0.45F));
  set(ImGuiCol_Border, mix(kLine, kDimText, 0.3F));
  set(ImGuiCol_Text, kText);
  set(ImGuiCol_TextDisabled, kDimText);
  set(ImGuiCol_TextSelectedBg, faded(kAccent, 0.4F));
  set(ImGuiCol_FrameBg, mix(kPanel, kLine, 0.5F));
  set(ImGuiCol_ScrollbarBg, faded(kPanel, 0));
  set(ImGuiCol_ScrollbarGrab, mix(kLine, kDimText, 0.5F));
  set(ImGuiCol_ScrollbarGrabHovered, kDimText);
  set(ImGuiCol_ScrollbarGrabActive, kAccent);
}

}  // namespace

ImGuiSetup::ImGuiSetup(float scale) {
  ImGui::CreateContext();
  ImGuiIO& io = ImGui::GetIO();
  io.IniFilename = nullptr;
  // An untouched window draws nothing, so nothing may blink.
  io.ConfigInputTextCursorBlink = false;
  load_font(scale);
  apply_theme(scale);
}

ImGuiSetup::~ImGuiSetup() { ImGui::DestroyContext(); }

bool is_enter_down() {
  return ImGui::IsKeyDown(ImGui::GetKeyIndex(ImGuiKey_Enter)) ||
         ImGui::IsKeyDown(ImGui::GetKeyIndex(ImGuiKey_KeyPadEnter));
}

}  // namespace corescope
